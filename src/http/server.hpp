// Serves Cmds over HTTP. It is itself the protocol of every HTTP/1.1 connection that is at rest,
// and lends one a Conversation when input comes.
#pragma once

#include <gyre/core/loop.hpp>

#include "app/binding.hpp"
#include "http/http2_stream.hpp"
#include "http/limits.hpp"
#include "http/response_encoder.hpp"
#include "http/router.hpp"
#include "http/socket_server.hpp"
#include "net/queue_gauge.hpp"
#include "observe/registry.hpp"

namespace gyre::http {

class Conversation;
class StreamExchange;

class Server final : public Binding, public net::Protocol {
 public:
  Server(Loop& loop, net::QueueGauge& gauge);
  ~Server() override;

  void set_limits(const Limits& limits) {
    limits_ = limits;
    sockets_.set_request_timeout(limits.request_timeout);
  }
  SocketServer& sockets() { return sockets_; }
  Erased prepare(Version& version) override;
  void commit(Version& version, void* prepared) override;
  void attach(net::Connection& connection, const Terms& terms) override;
  bool is_quiet() const override {
    return conversations_.empty() && exchanges_.empty() && sockets_.is_quiet();
  }

  /// For a protocol on top of HTTP/2: gives an exchange that has the stream, or else null.
  std::function<StreamExchange*(Http2Stream::Handle&)> claim_stream;

  // For the connections.
  Loop& loop() const { return loop_; }
  void serve(Http2Stream::Handle stream);
  const Limits& limits() const { return limits_; }
  const Router& router() const { return *router_; }
  const Version& version() const { return *version_; }
  /// Null unless the connection's listener routes by something in a request.
  const RouteBy* route_by(const net::Connection& connection) const {
    return route_by_[connection.listener];
  }
  /// Takes back a connection that has nothing in progress.
  void rest(net::Connection& connection, bool has_answered);
  bool should_shed() { return gauge_.should_shed(); }
  void count_reply(int status) const { replies_[(status / 100) - 1].add(); }
  const ResponseEncoder& encoder() {
    if (loop_.now() >= date_expiry_) [[unlikely]] {
      renew_date();
    }
    return encoder_;
  }

 private:
  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;
  void on_shutdown(net::Connection& connection) override;
  void on_timeout(net::Connection& connection) override;
  bool is_punctual(const net::Connection& connection) const override {
    return connection.should_move();
  }
  void renew_date();

  Loop& loop_;
  Limits limits_;
  net::QueueGauge& gauge_;
  const Version* version_ = nullptr;
  const Router* router_ = nullptr;
  std::array<const RouteBy*, 256> route_by_{};
  ResponseEncoder encoder_;
  TimePoint date_expiry_;
  std::array<metrics::Series, 5> replies_;
  List<Conversation> conversations_;
  List<StreamExchange> exchanges_;
  SocketServer sockets_{loop_};
};

}  // namespace gyre::http
