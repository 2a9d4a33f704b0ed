// Serves each connection with a Step of the module's.
#pragma once

#include <gyre/core/scope.hpp>

#include "app/binding.hpp"
#include "net/attend.hpp"

namespace gyre {

class SocketBinding final : public Binding {
 public:
  SocketBinding(Loop& loop, const net::ConnectionHandler& handler)
      : handler_(handler), scope_(loop) {}

  void attach(net::Connection& connection, const Terms& terms) override {
    scope_.adopt(net::attend(net::Socket(connection, terms.idle_timeout), handler_));
  }

  bool is_quiet() const override { return scope_.size() == 0; }

 private:
  const net::ConnectionHandler& handler_;
  Scope scope_;
};

}  // namespace gyre
