// Serves each connection with a Step of the module's, which stays on the version that it began
// with.
#pragma once

#include "app/binding.hpp"
#include "app/version.hpp"
#include "net/attend.hpp"

namespace gyre {

class SocketBinding final : public Binding {
 public:
  SocketBinding(Loop& loop, std::string protocol) : protocol_(std::move(protocol)), scope_(loop) {}

  Erased prepare(Version& /*version*/) override { return {}; }
  void commit(Version& version, void* /*prepared*/) override { version_ = &version; }

  void attach(net::Connection& connection, const Terms& terms) override {
    scope_.adopt(serve(net::Socket(connection, terms.idle_timeout)));
  }

  bool is_quiet() const override { return scope_.size() == 0; }

 private:
  Step<> serve(net::Socket socket) const {
    Engagement engagement(Context::current());
    version_->engage(engagement);
    co_await net::attend(std::move(socket), version_->protocols().at(protocol_).serve_socket);
  }

  std::string protocol_;
  Version* version_ = nullptr;
  Scope scope_;
};

}  // namespace gyre
