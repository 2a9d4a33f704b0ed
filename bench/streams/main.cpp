// Load over HTTP/2, which checks every reply.
//
//   streams ADDRESS get|say|chat CONNECTIONS STREAMS BYTES SECONDS
//   streams ADDRESS serve
//
// `get` asks for /plaintext. `say` makes unary calls of bench.Echo, with a text of BYTES. `chat`
// keeps its streams open, with 16 messages on their way on each.

#include <deque>
#include <iostream>

#include "streams/session.hpp"
#include "wire/supervised.hpp"

namespace bench {
namespace {

constexpr std::size_t chat_depth = 16;

std::string framed_text(std::size_t size) {
  std::string message = "\x0a";
  std::size_t rest = size;
  for (; rest >= 0x80; rest >>= 7) {
    message += static_cast<char>(rest | 0x80);
  }
  message += static_cast<char>(rest) + std::string(size, 'x');
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(message.size()));
  return '\0' + std::string(reinterpret_cast<const char*>(&length), sizeof length) + message;
}

struct Run {
  std::string mode;
  /// Both the request and the reply, or for `get` only the reply.
  std::string message;
  bool is_starting = true;
  std::uint64_t answered = 0;
  std::size_t open = 0;
  const char* fault = nullptr;
};

/// Makes one request after another.
struct Lane {
  void start(nghttp2_session* session) {
    const bool is_get = run.mode == "get";
    const char* path = run.mode == "say" ? "/bench.Echo/Say" : "/bench.Echo/Chat";
    const auto fields = is_get ? call_head("/plaintext", "GET") : call_head(path);
    const nghttp2_data_provider body{{.ptr = this}, give};
    sent = received = 0;
    is_well = false;
    due = run.message.size() * (run.mode == "chat" ? chat_depth : 1);
    ++run.open;
    nghttp2_submit_request(session, nullptr, fields.data(), is_get ? 4 : 6,
                           is_get ? nullptr : &body, this);
  }

  static ssize_t give(nghttp2_session* /*session*/, std::int32_t /*id*/, std::uint8_t* room,
                      std::size_t size, std::uint32_t* flags, nghttp2_data_source* source,
                      void* /*user*/) {
    Lane& lane = *static_cast<Lane*>(source->ptr);
    const std::string& message = lane.run.message;
    std::size_t count = 0;
    for (size = std::min(size, lane.due - lane.sent); count < size;) {
      count += message.copy(reinterpret_cast<char*>(room) + count, size - count,
                            (lane.sent + count) % message.size());
    }
    lane.sent += count;
    if (lane.sent == lane.due && (lane.run.mode == "say" || !lane.run.is_starting)) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    } else if (count == 0) {
      return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(count);
  }

  void take(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto expected =
          std::string_view(run.message).substr(received % run.message.size(), bytes.size());
      run.fault = bytes.starts_with(expected) ? run.fault : "a reply has the wrong body";
      bytes.remove_prefix(expected.size());
      received += expected.size();
      if (received % run.message.size() == 0) {
        ++run.answered;
        due += run.mode == "chat" && run.is_starting ? run.message.size() : 0;
      }
    }
  }

  Run& run;
  std::size_t due = 0;
  std::size_t sent = 0;
  std::size_t received = 0;
  bool is_well = false;
};

Lane& lane_of(nghttp2_session* session, std::int32_t id) {
  return *static_cast<Lane*>(nghttp2_session_get_stream_user_data(session, id));
}

int on_header(nghttp2_session* session, const nghttp2_frame* frame, const std::uint8_t* name,
              std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
              std::uint8_t /*flags*/, void* user) {
  const bool is_get = static_cast<Run*>(user)->mode == "get";
  if (text_of(name, name_size) == (is_get ? ":status" : "grpc-status")) {
    lane_of(session, frame->hd.stream_id).is_well =
        text_of(value, value_size) == (is_get ? "200" : "0");
  }
  return 0;
}

int on_data(nghttp2_session* session, std::uint8_t /*flags*/, std::int32_t id,
            const std::uint8_t* bytes, std::size_t size, void* /*user*/) {
  lane_of(session, id).take(text_of(bytes, size));
  nghttp2_session_resume_data(session, id);
  return 0;
}

int on_closed(nghttp2_session* session, std::int32_t id, std::uint32_t /*code*/, void* /*user*/) {
  Lane& lane = lane_of(session, id);
  --lane.run.open;
  if (!lane.is_well || lane.received != lane.due) {
    lane.run.fault = "a request failed";
  } else if (lane.run.is_starting) {
    lane.start(session);
  }
  return 0;
}

void configure(nghttp2_session_callbacks* callbacks) {
  nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_closed);
}

void load(const std::vector<std::string>& words) {
  const LoopbackAddress address(words.at(1));
  if (words.at(2) == "serve") {
    serve(address);
  }
  Run run{words[2], words[2] == "get" ? "Hello, World!" : framed_text(std::stoul(words.at(5)))};
  std::deque<Session> sessions;
  while (sessions.size() < std::stoul(words.at(3))) {
    Descriptor socket = open_tcp_socket(0);
    checked(connect(socket.number(), address.data(), address.size()), "connect");
    sessions.emplace_back(std::move(socket), false, configure, &run);
  }
  std::vector lanes(sessions.size() * std::stoul(words.at(4)), Lane{run});
  run_supervised(std::stod(words.at(6)), [&](Clock::time_point end) {
    run.answered = 0;
    for (std::size_t index = 0; index < lanes.size(); ++index) {
      lanes[index].start(sessions[index % sessions.size()].get());
    }
    while (run.open > 0) {
      run.is_starting = Clock::now() < end;
      turn_in_time(sessions);
      if (run.fault != nullptr) {
        throw std::runtime_error(run.fault);
      }
    }
    return run.answered;
  });
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  try {
    bench::load({arguments, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << "streams: " << error.what() << '\n';
    return 1;
  }
}
