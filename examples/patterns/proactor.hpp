// The logging server as a coroutine for each connection: it asks for an operation, and goes on when
// that is complete.
#pragma once

#include <gyre/net.hpp>

#include "record.hpp"

inline gyre::Step<> take_logs(gyre::net::Socket socket) {
  gyre::net::Pipe lines(std::move(socket), gyre::net::Lines{});
  int count = 0;
  while (const auto line = co_await lines.receive()) {
    record(*line);
    co_await lines.send("ok " + std::to_string(++count));
  }
}

inline gyre::Step<> proactor(gyre::net::Listener& listener) {
  return gyre::net::serve(listener, take_logs);
}
