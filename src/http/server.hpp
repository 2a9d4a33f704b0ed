// Serves Cmds over HTTP/1.1, on sockets that it is handed. It is itself the protocol of every
// connection that is at rest, and lends one a Conversation when input comes.
#pragma once

#include <functional>

#include <gyre/core/loop.hpp>
#include <gyre/net/connection.hpp>

#include "app/binding.hpp"
#include "http/response_encoder.hpp"
#include "http/router.hpp"

namespace gyre::http {

class Conversation;

class Server final : public Binding, public net::Protocol {
 public:
  /// `on_closed` is called after each connection closes.
  Server(Loop& loop, const Limits& limits, std::function<void()> on_closed);
  ~Server() override;

  void bind(const Cmd& cmd) override { router_.add(Route(cmd, limits_)); }

  void serve(Descriptor socket);

  /// Closes idle connections, and each of the others after its reply.
  void shut_down() { connections_->shut_down(); }
  bool is_shutting_down() const { return connections_->is_shutting_down(); }

  std::size_t connection_count() const { return connections_->size(); }
  /// No connection is open, and no Cmd is running for one that has closed.
  bool is_quiet() const { return connection_count() == 0 && conversations_.empty(); }

  // For Conversation.
  const Limits& limits() const { return limits_; }
  const Router& router() const { return router_; }
  const ResponseEncoder& encoder() {
    if (loop_.now() >= date_expiry_) [[unlikely]] {
      renew_date();
    }
    return encoder_;
  }

 private:
  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;
  void on_shutdown(net::Connection& connection) override;
  void renew_date();

  Loop& loop_;
  Limits limits_;
  Router router_;
  ResponseEncoder encoder_;
  TimePoint date_expiry_;
  List<Conversation> conversations_;
  std::optional<net::Connections> connections_;
};

}  // namespace gyre::http
