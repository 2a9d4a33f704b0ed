#include "http/http2_service.hpp"

#include "http/server.hpp"

namespace gyre::http {
namespace {

constexpr Duration longest_round_trip = std::chrono::seconds(1);

Multiplexer::Terms terms_of(const Limits& limits) {
  return {.is_server = true,
          .max_headers = limits.max_headers.bytes,
          .idle_timeout = limits.idle_timeout,
          .header_timeout = limits.header_timeout,
          .ping_after = limits.ping_after,
          .ping_timeout = limits.ping_timeout,
          .max_streams = limits.max_streams,
          .max_resets_per_second = limits.max_resets_per_second};
}

}  // namespace

Http2Service::Http2Service(Server& server, net::Connection& connection)
    : Multiplexer(connection, terms_of(server.limits())), server_(server) {
  if (connection.is_shutting_down()) {
    warn();
  }
}

void Http2Service::on_request(Http2Stream::Handle stream) {
  // nghttp2 takes new streams until the GOAWAY has left, which may be long after it was written.
  if (stream->id() > last_stream_) {
    stream->refuse();
  } else {
    server_.serve(std::move(stream));
  }
}

void Http2Service::on_shutdown(net::Connection& /*connection*/) {
  warn();
  tell_all();
}

// RFC 9113 6.8: requests may be on their way, so the last stream is named a round trip later.
void Http2Service::warn() {
  if (leaving_ == Leaving::no) {
    leaving_ = Leaving::warned;
    nghttp2_submit_shutdown_notice(session());
    // nghttp2 would send a ping that was submitted now ahead of the notice.
    send();
    ping();
    loop().set_timer(timer_, longest_round_trip);
  }
}

void Http2Service::on_pong() {
  if (leaving_ == Leaving::warned) {
    say_last_stream();
  }
}

void Http2Service::say_last_stream() {
  leaving_ = Leaving::said;
  timer_.cancel_timer();
  last_stream_ = nghttp2_session_get_last_proc_stream_id(session());
  nghttp2_submit_goaway(session(), NGHTTP2_FLAG_NONE, last_stream_, NGHTTP2_NO_ERROR, nullptr, 0);
  schedule();
}

}  // namespace gyre::http
