// A client's HTTP/2 connections to one server. It opens another only when all are full.
#pragma once

#include <gyre/core/scope.hpp>
#include <gyre/core/wait_queue.hpp>
#include <gyre/net/connect.hpp>

#include "http/http2_stream.hpp"

namespace gyre::http {

class Http2Pool {
 public:
  struct Options {
    net::ConnectOptions connecting;
    /// Whether a server that chooses HTTP/1.1 by ALPN is no fault.
    bool accepts_http1 = false;
    Duration ping_after = forever;
    Duration ping_timeout = forever;
  };

  Http2Pool(std::string endpoint, Options options);
  /// Closes the connections, with any streams that are still open.
  ~Http2Pool();

  /// Whether `open` can be called.
  bool is_ready() { return choose() != nullptr; }
  /// Returns once it is ready, or the server has chosen HTTP/1.1. Callers share one attempt to
  /// connect, which goes on if they are cancelled. Throws `unavailable` or `overloaded`.
  Step<> prepare();
  Http2Stream::Handle open(const Fields& fields, bool has_body);

  bool has_met_http1() const { return has_met_http1_; }
  /// The connection on which it did, once.
  std::optional<net::Socket> take_http1_socket() { return std::exchange(http1_socket_, {}); }

 private:
  class Link;

  Link* choose();
  Step<> connect();
  Step<> establish();

  std::string endpoint_;
  Options options_;
  List<Link> links_;
  /// The one that has yet to hear the server's settings.
  List<Link> greeting_;
  WaitQueue greeter_;
  WaitQueue callers_;
  /// Of the last attempt to connect.
  std::optional<Error> failure_;
  bool has_met_http1_ = false;
  std::optional<net::Socket> http1_socket_;
  std::optional<Scope> connecting_;
};

}  // namespace gyre::http
