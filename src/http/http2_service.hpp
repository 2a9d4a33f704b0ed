// The server's end of an HTTP/2 connection.
#pragma once

#include "http/multiplexer.hpp"

namespace gyre::http {

class Server;

class Http2Service final : public Multiplexer {
 public:
  Http2Service(Server& server, net::Connection& connection);

 private:
  enum class Leaving { no, warned, said };

  void on_request(Http2Stream::Handle stream) override;
  void on_shutdown(net::Connection& connection) override;
  void on_idle() override { warn(); }
  void on_pong() override;

  void warn();
  void say_last_stream();

  Server& server_;
  Leaving leaving_ = Leaving::no;
  std::int32_t last_stream_ = INT32_MAX;
  MemberTimer<Http2Service, &Http2Service::say_last_stream> timer_{*this};
};

}  // namespace gyre::http
