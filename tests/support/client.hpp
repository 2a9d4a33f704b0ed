// A plain socket client that shares no code with the server. While it waits it calls `pause`,
// which for a server in the same thread turns that server's loop.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include <gyre/core/descriptor.hpp>
#include <gyre/net/address.hpp>

namespace gyre::testing {

struct Reply {
  /// 0 if the connection ended before a whole reply had come.
  int status = 0;
  /// By lower-case name. A repeated header's values are joined with ", ".
  std::map<std::string, std::string> headers;
  std::string body;

  std::string header(const std::string& name) const;
};

class Client {
 public:
  /// Throws if the connection is refused. A `receive_buffer` of 0 leaves the kernel's default.
  explicit Client(const net::Address& address, std::function<void()> pause = {},
                  int receive_buffer = 0);
  Client(Descriptor socket, std::function<void()> pause);

  /// Stops early if the server has closed.
  void send(std::string_view bytes);
  /// Returns how much the socket took without waiting.
  std::size_t try_send(std::string_view bytes);
  void end_output();
  void reset();

  /// Takes up to `most` of the bytes that have arrived, without waiting.
  std::string try_read(std::size_t most = SIZE_MAX);
  /// Fewer only if the connection ends.
  std::string read(std::size_t count);
  std::string read_to_end() { return read(SIZE_MAX); }
  /// With its delimiter. Empty if the connection ends first.
  std::string read_through(std::string_view delimiter);
  bool has_ended() const { return has_ended_; }
  bool was_reset() const { return was_reset_; }

  Reply read_reply(bool is_to_head = false);
  Reply ask(std::string_view method, std::string_view target, std::string_view body = {},
            std::string_view header_lines = {});
  Reply get(std::string_view target) { return ask("GET", target); }

  int descriptor() const { return socket_.number(); }

 private:
  void fill(std::size_t most);
  void wait_for(const std::function<bool()>& has_enough);
  std::string take(std::size_t count);
  std::optional<std::string> read_chunks();

  Descriptor socket_;
  std::function<void()> pause_;
  std::string unread_;
  bool has_ended_ = false;
  bool was_reset_ = false;
};

/// An HTTP/1.1 request with a Host, and a Content-Length if it has a body.
std::string request(std::string_view method, std::string_view target, std::string_view body = {},
                    std::string_view header_lines = {});

}  // namespace gyre::testing
