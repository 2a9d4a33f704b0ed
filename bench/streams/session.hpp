// An nghttp2 session on a socket, driven by poll.
#pragma once

#include <nghttp2/nghttp2.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <cstring>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "wire/socket.hpp"

namespace bench {

inline nghttp2_nv field(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

/// A plain GET leaves out the last two.
inline std::array<nghttp2_nv, 6> call_head(std::string_view path,
                                           std::string_view method = "POST") {
  return {field(":method", method),
          field(":scheme", "http"),
          field(":path", path),
          field(":authority", "localhost"),
          field("content-type", "application/grpc"),
          field("te", "trailers")};
}

inline std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

class Session {
 public:
  using Configure = void (*)(nghttp2_session_callbacks* callbacks);

  Session(Descriptor socket, bool is_server, Configure configure, void* user)
      : socket_(std::move(socket)) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    configure(callbacks);
    (is_server ? nghttp2_session_server_new : nghttp2_session_client_new)(&session_, callbacks,
                                                                          user);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 16 << 20},
                                               {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}};
    nghttp2_submit_settings(session_, 0, settings, std::size(settings));
    nghttp2_session_set_local_window_size(session_, 0, 0, 1 << 30);
  }
  Session(const Session&) = delete;
  ~Session() { nghttp2_session_del(session_); }

  nghttp2_session* get() const { return session_; }

  pollfd interest() const {
    return {socket_.number(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
  }

  /// Gives false once the connection has ended.
  bool receive() {
    static std::array<std::uint8_t, 1 << 18> bytes;
    const ssize_t size = recv(socket_.number(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    return size < 0 ? errno == EAGAIN
                    : size > 0 && nghttp2_session_mem_recv(session_, bytes.data(), size) >= 0;
  }

  void send() {
    for (ssize_t sent = 1; sent > 0;) {
      const std::uint8_t* bytes = nullptr;
      for (ssize_t size = 0; unsent_.size() < std::size_t{1} << 18 &&
                             (size = nghttp2_session_mem_send(session_, &bytes)) > 0;) {
        unsent_ += text_of(bytes, size);
      }
      sent = unsent_.empty() ? 0
                             : ::send(socket_.number(), unsent_.data(), unsent_.size(),
                                      MSG_DONTWAIT | MSG_NOSIGNAL);
      unsent_.erase(0, std::max<ssize_t>(sent, 0));
    }
  }

 private:
  Descriptor socket_;
  nghttp2_session* session_ = nullptr;
  std::string unsent_;
};

/// A client's turn. Gives false if nothing has come within `wait`.
inline bool turn(std::deque<Session>& sessions, std::chrono::nanoseconds wait) {
  std::vector<pollfd> polled;
  for (Session& session : sessions) {
    session.send();
    polled.push_back(session.interest());
  }
  const timespec limit{wait.count() / std::nano::den, wait.count() % std::nano::den};
  const int ready = checked(ppoll(polled.data(), polled.size(), &limit, nullptr), "poll");
  for (std::size_t index = 0; index < polled.size(); ++index) {
    if (polled[index].revents != 0) {
      if (!sessions[index].receive()) {
        throw std::runtime_error("the server has closed a connection");
      }
      sessions[index].send();
    }
  }
  return ready > 0;
}

inline void turn_in_time(std::deque<Session>& sessions) {
  if (!turn(sessions, std::chrono::seconds(10))) {
    throw std::runtime_error("the server has stopped answering");
  }
}

/// Answers every request with a constant, for as long as it is left to run.
[[noreturn]] void serve(const LoopbackAddress& address);

}  // namespace bench
