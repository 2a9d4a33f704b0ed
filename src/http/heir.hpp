// What takes a connection over from HTTP, once the head of a reply has been written.
#pragma once

#include <gyre/net/connection.hpp>

namespace gyre::http {

class Server;

class Heir {
 public:
  virtual ~Heir() = default;

  /// Sets the connection's protocol and timeout. It is not called if the client has gone first.
  virtual void inherit(Server& server, net::Connection& connection) = 0;
};

}  // namespace gyre::http
