#include "support/socket_client.hpp"

#include <ostream>

namespace gyre::testing {

void PrintTo(const Frame& frame, std::ostream* out) {
  *out << std::hex << frame.first << ' ' << frame.payload.substr(0, 200);
}

Frame close_frame(int code, std::string_view reason) {
  return {0x88, std::string{static_cast<char>(code >> 8), static_cast<char>(code)}.append(reason)};
}

SocketClient::SocketClient(Client client, std::string_view path, std::string_view header_lines)
    : Client(std::move(client)) {
  send(request(
      "GET", path, {},
      "Upgrade: WebSocket\r\nConnection: keep-alive, Upgrade\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" +
          std::string(header_lines)));
  reply = read_reply(true);
}

std::string SocketClient::masked(const Frame& frame) {
  const std::size_t size = frame.payload.size();
  const int extension = size > 0xffff ? 8 : size > 125 ? 2 : 0;
  std::string wire{static_cast<char>(frame.first),
                   static_cast<char>(0x80 | (extension == 8   ? 127
                                             : extension == 2 ? 126
                                                              : size))};
  for (int index = extension - 1; index >= 0; --index) {
    wire += static_cast<char>(size >> (8 * index));
  }
  constexpr std::string_view mask = "m\x01\xfek";
  wire += mask;
  for (std::size_t index = 0; index < size; ++index) {
    wire += static_cast<char>(frame.payload[index] ^ mask[index % 4]);
  }
  return wire;
}

Frame SocketClient::read_frame() {
  const std::string head = read(2);
  if (head.size() < 2) {
    return {};
  }
  std::size_t size = static_cast<unsigned char>(head[1]);
  if (size >= 126) {
    for (const char byte : read(std::exchange(size, 0) == 126 ? 2 : 8)) {
      size = (size << 8) | static_cast<unsigned char>(byte);
    }
  }
  return {static_cast<unsigned char>(head[0]), read(size)};
}

int SocketClient::read_close_code() {
  const Frame frame = read_frame();
  return frame.first == 0x88 && frame.payload.size() >= 2
             ? (static_cast<unsigned char>(frame.payload[0]) << 8) |
                   static_cast<unsigned char>(frame.payload[1])
             : 0;
}

}  // namespace gyre::testing
