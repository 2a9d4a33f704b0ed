// Serves Cmds over HTTP/1.1. It is itself the protocol of every connection that is at rest, and
// lends one a Conversation when input comes.
#pragma once

#include <gyre/core/loop.hpp>

#include "app/binding.hpp"
#include "http/response_encoder.hpp"
#include "http/router.hpp"
#include "net/queue_gauge.hpp"

namespace gyre::http {

class Conversation;

class Server final : public Binding, public net::Protocol {
 public:
  Server(Loop& loop, const Limits& limits, net::QueueGauge& gauge)
      : loop_(loop), limits_(limits), gauge_(gauge) {}
  ~Server() override;

  void bind(const Cmd& cmd) override { router_.add(Route(cmd, limits_)); }
  void attach(net::Connection& connection, const Terms& terms) override;
  bool is_quiet() const override { return conversations_.empty(); }

  // For Conversation.
  const Limits& limits() const { return limits_; }
  const Router& router() const { return router_; }
  bool should_shed() { return gauge_.should_shed(); }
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
  net::QueueGauge& gauge_;
  Router router_;
  ResponseEncoder encoder_;
  TimePoint date_expiry_;
  List<Conversation> conversations_;
};

}  // namespace gyre::http
