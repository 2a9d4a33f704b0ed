// The logging server as event handlers: the loop calls them, and none of them waits.
#pragma once

#include <gyre/net.hpp>

#include "record.hpp"

struct LogHandler {
  void on_message(gyre::net::Pipe<std::string, std::string_view>& pipe, const std::string& line) {
    record(line);
    pipe.post("ok " + std::to_string(++count));
  }

  int count = 0;
};

inline gyre::Step<> reactor(gyre::net::Listener& listener) {
  return gyre::net::serve(listener, [](gyre::net::Socket socket) {
    return gyre::net::handle(std::move(socket), gyre::net::Lines{}, LogHandler{});
  });
}
