// A plain WebSocket client that shares no code with the server, and can send any frame.
#pragma once

#include "support/client.hpp"

namespace gyre::testing {

struct Frame {
  /// The first byte, such as 0x81 for whole text. 0 if the connection has ended.
  int first = 0;
  std::string payload = {};

  bool operator==(const Frame&) const = default;
};

void PrintTo(const Frame& frame, std::ostream* out);

Frame close_frame(int code, std::string_view reason = {});

class SocketClient : public Client {
 public:
  /// Makes the handshake, whose answer is `reply`.
  SocketClient(Client client, std::string_view path, std::string_view header_lines = {});

  static std::string masked(const Frame& frame);

  void send_frame(const Frame& frame) { send(masked(frame)); }
  void say(std::string_view text) { send_frame({0x81, std::string(text)}); }
  Frame read_frame();
  std::string hear() { return read_frame().payload; }
  std::string converse(std::string_view text) {
    say(text);
    return hear();
  }
  /// Of the next frame, or 0 if that is not a Close.
  int read_close_code();

  Reply reply;
};

}  // namespace gyre::testing
