// WebSocket's frames (RFC 6455, section 5) and their compression (RFC 7692), for either end.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gyre/net/codec.hpp>

namespace gyre::http {

enum class Opcode : std::uint8_t {
  continuation = 0,
  text = 1,
  binary = 2,
  close = 8,
  ping = 9,
  pong = 10
};

namespace close_code {
inline constexpr int going_away = 1001;
inline constexpr int protocol_error = 1002;
inline constexpr int no_status = 1005;
inline constexpr int abnormal = 1006;
inline constexpr int invalid_data = 1007;
inline constexpr int policy = 1008;
inline constexpr int too_big = 1009;
inline constexpr int internal_error = 1011;
inline constexpr int try_again = 1013;
}  // namespace close_code

/// Whether a Close frame may bear it (7.4).
bool is_sendable(int code);

/// A whole message or a control frame, or else why the connection has to fail.
struct SocketMessage {
  Opcode opcode = Opcode::text;
  /// Of a Close frame or a fault, the reason.
  std::string_view payload = {};
  /// Of a Close frame or a fault.
  int code = 0;
  bool is_fault = false;
};

struct FrameRules {
  bool is_masked;
  std::size_t max_size;
  bool is_deflated = false;
  /// Whether a compressed message may refer to those before it.
  bool keeps_context = false;
};

class FrameDecoder {
 public:
  using Message = SocketMessage;

  explicit FrameDecoder(const FrameRules& rules) : rules_(rules) {}

  /// Unmasks in place.
  net::Decoded<SocketMessage> decode(std::span<char> input);

  /// Frees the last message. True if a new decoder would now do as well as this one.
  bool rest();

 private:
  struct Partial {
    std::string pieces;
    std::optional<Opcode> opcode;
    bool is_compressed = false;
    /// The last 32 KiB that were inflated.
    std::string window;
  };

  const SocketMessage* take(std::uint8_t first, std::string_view payload);
  const SocketMessage* take_close(std::string_view payload);
  const SocketMessage* finish(Opcode opcode, std::string_view payload, bool is_compressed);
  const SocketMessage* fault(int code, std::string_view reason);
  Partial& partial();

  FrameRules rules_;
  SocketMessage message_;
  std::unique_ptr<Partial> partial_;
};

struct FrameStyle {
  /// A client's.
  bool is_masked = false;
  /// Each message is compressed by itself, if that is likely to pay.
  bool is_deflated = false;
};

void write_frame(Buffer& out, Opcode opcode, std::string_view payload, FrameStyle style = {});

/// The reason is cut to fit, between two characters.
void write_close(Buffer& out, int code, std::string_view reason, FrameStyle style = {});

/// The Sec-WebSocket-Accept for a Sec-WebSocket-Key.
std::string accept_key(std::string_view key);

}  // namespace gyre::http
