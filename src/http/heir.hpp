// What takes a connection, or an HTTP/2 stream, over once the head of a reply has been written.
#pragma once

#include <gyre/net/connection.hpp>

#include "http/http2_stream.hpp"

namespace gyre::http {

class Server;

/// Neither call is made if the client has gone first.
class Heir {
 public:
  virtual ~Heir() = default;

  /// Sets the connection's protocol and timeout.
  virtual void inherit(Server& server, net::Connection& connection) = 0;
  /// Only after a head that HTTP/2 can have, which a 101 is not.
  virtual void inherit_stream(Http2Stream::Handle /*stream*/) {}
};

}  // namespace gyre::http
