// The module that the tests of HTTP's framing and timeouts share.
#pragma once

#include <fmt/core.h>

#include "support/service_test.hpp"

namespace gyre::testing {

struct Number {
  int n;
};

/// What the Cmds have seen.
struct Sightings {
  int started = 0;
  int pieces = 0;
  Code stopped_by = Code::ok;
};
inline Sightings seen;

inline Step<> stream_pieces(Number input, http::ReplyStream out) {
  const std::string piece(65536, 'p');
  for (int count = 0; count < input.n; ++count) {
    co_await out.write(piece);
    ++seen.pieces;
  }
}

inline Step<std::string> wait_then_answer(Number input) {
  ++seen.started;
  try {
    co_await sleep(Duration(input.n));
  } catch (const Error& error) {
    seen.stopped_by = error.code();
    throw;
  }
  co_return "slept";
}

inline void web_module(App& app) {
  seen = {};
  app.cmd("/hello", [] { return "Hello"; });
  app.cmd("/echo", [](http::Body body) { return body.bytes; });
  app.cmd("/small", [](http::Body body) { return body.bytes; }, {.max_body = 10});
  app.cmd("/sleep/{n}", wait_then_answer);
  app.cmd("/hasty/{n}", wait_then_answer, {.timeout = 20ms});
  app.cmd("GET /large/{n}", [](Number input) { return std::string(input.n, 'x'); });
  app.cmd("GET /status/{n}",
          [](Number input) { return http::Response{.status = input.n, .body = "body"}; });
  app.cmd("GET /pieces/{n}", stream_pieces);
  app.cmd("GET /stream/{n}", [](Number input, http::ReplyStream out) -> Step<> {
    out.start({.status = input.n, .body = "a"});
    co_await out.write("");
    co_await sleep(5ms);
    co_await out.write("bc");
  });
  app.cmd("GET /broken", [](http::ReplyStream out) -> Step<> {
    co_await out.write("part");
    co_await sleep(5ms);
    throw Error(Code::internal, "broke off");
  });
}

}  // namespace gyre::testing
