// nghttp2 with nothing on top, which shows what the library itself costs.

#include <list>

#include "streams/session.hpp"

namespace bench {
namespace {

ssize_t give_body(nghttp2_session* /*session*/, std::int32_t /*id*/, std::uint8_t* room,
                  std::size_t size, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                  void* /*user*/) {
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  return static_cast<ssize_t>(
      std::string_view("Hello, World!").copy(reinterpret_cast<char*>(room), size));
}

int answer(nghttp2_session* session, const nghttp2_frame* frame, void* /*user*/) {
  if (frame->hd.type == NGHTTP2_HEADERS) {
    const std::array fields{field(":status", "200"), field("date", "Thu, 01 Jan 1970 00:00:00 GMT"),
                            field("content-type", "text/plain; charset=utf-8"),
                            field("content-length", "13")};
    const nghttp2_data_provider body{{}, give_body};
    nghttp2_submit_response(session, frame->hd.stream_id, fields.data(), fields.size(), &body);
  }
  return 0;
}

void configure_server(nghttp2_session_callbacks* callbacks) {
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, answer);
}

}  // namespace

void serve(const LoopbackAddress& address) {
  const Descriptor listener = listen_on(address, open_tcp_socket());
  std::list<Session> sessions;
  while (true) {
    std::vector<pollfd> polled{{listener.number(), POLLIN, 0}};
    for (const Session& session : sessions) {
      polled.push_back(session.interest());
    }
    checked(poll(polled.data(), polled.size(), -1), "poll");
    auto event = polled.begin();
    sessions.remove_if([&](Session& session) {
      const bool has_news = (++event)->revents != 0;
      const bool has_ended = has_news && !session.receive();
      if (has_news && !has_ended) {
        session.send();
      }
      return has_ended;
    });
    if (polled.front().revents != 0) {
      sessions.emplace_back(Descriptor(accept(listener.number(), nullptr, nullptr)), true,
                            configure_server, nullptr);
    }
  }
}

}  // namespace bench
