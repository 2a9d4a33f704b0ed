#include "http/frames.hpp"

#include <sys/random.h>

#include <array>
#include <cstring>

#include <gyre/core/descriptor.hpp>

#include "http/deflate.hpp"
#include "net/digest.hpp"
#include "reflect/base64.hpp"
#include "reflect/json_string.hpp"

namespace gyre::http {
namespace {

constexpr std::uint8_t final_bit = 0x80;
constexpr std::uint8_t compressed_bit = 0x40;
constexpr std::uint8_t reserved_bits = 0x30;
constexpr std::uint8_t control_bit = 0x08;
constexpr std::uint8_t masked_bit = 0x80;
constexpr std::size_t longest_control = 125;
constexpr std::size_t shortest_to_compress = 128;

void apply_mask(char* bytes, std::size_t size, const char* mask) {
  std::uint32_t half = 0;
  std::memcpy(&half, mask, sizeof half);
  const std::uint64_t whole = half | (std::uint64_t{half} << 32);
  std::size_t index = 0;
  for (std::uint64_t word = 0; index + sizeof word <= size; index += sizeof word) {
    std::memcpy(&word, bytes + index, sizeof word);
    word ^= whole;
    std::memcpy(bytes + index, &word, sizeof word);
  }
  for (; index < size; ++index) {
    bytes[index] = static_cast<char>(bytes[index] ^ mask[index % 4]);
  }
}

std::uint64_t read_big_endian(const char* bytes, std::size_t count) {
  std::uint64_t number = 0;
  for (std::size_t index = 0; index < count; ++index) {
    number = (number << 8) | static_cast<std::uint8_t>(bytes[index]);
  }
  return number;
}

// Null if the frame's first byte is in order here.
const char* find_fault(std::uint8_t first, bool is_inside_message, bool is_deflated) {
  const auto opcode = static_cast<Opcode>(first & 0x0f);
  const bool begins_message = opcode == Opcode::text || opcode == Opcode::binary;
  if ((first & reserved_bits) != 0 ||
      ((first & compressed_bit) != 0 && !(is_deflated && begins_message))) {
    return "a reserved bit is set";
  }
  if ((first & 0x07) > 2) {
    return "the opcode is unknown";
  }
  if ((first & control_bit) != 0) {
    return (first & final_bit) == 0 ? "a control frame is fragmented" : nullptr;
  }
  return begins_message == is_inside_message ? "the fragments are out of order" : nullptr;
}

}  // namespace

bool is_sendable(int code) {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
         (code >= 3000 && code <= 4999);
}

net::Decoded<SocketMessage> FrameDecoder::decode(std::span<char> input) {
  for (std::size_t used = 0;;) {
    const std::span<char> rest = input.subspan(used);
    if (rest.size() < 2) {
      return {used};
    }
    const auto first = static_cast<std::uint8_t>(rest[0]);
    const auto second = static_cast<std::uint8_t>(rest[1]);
    const bool is_inside = partial_ && partial_->opcode;
    const char* problem = ((second & masked_bit) != 0) != rules_.is_masked
                              ? "only a client masks its frames, and it has to"
                              : find_fault(first, is_inside, rules_.is_deflated);
    std::uint64_t size = second & 0x7f;
    const bool is_control = (first & control_bit) != 0;
    if (problem != nullptr || (is_control && size > longest_control)) {
      return {input.size(), fault(close_code::protocol_error,
                                  problem != nullptr ? problem : "a control frame is too long")};
    }
    const std::size_t extension = size == 127 ? 8 : size == 126 ? 2 : 0;
    const std::size_t head = 2 + extension + (rules_.is_masked ? 4 : 0);
    if (rest.size() < head) {
      return {used};
    }
    size = extension > 0 ? read_big_endian(&rest[2], extension) : size;
    if (!is_control && size > rules_.max_size - (is_inside ? partial_->pieces.size() : 0)) {
      return {input.size(), fault(close_code::too_big, "the message is too large")};
    }
    if (rest.size() - head < size) {
      return {used};
    }
    char* payload = rest.data() + head;
    if (rules_.is_masked) {
      apply_mask(payload, size, payload - 4);
    }
    used += head + size;
    if (const SocketMessage* message = take(first, {payload, size})) {
      return {used, message};
    }
  }
}

const SocketMessage* FrameDecoder::take(std::uint8_t first, std::string_view payload) {
  const auto opcode = static_cast<Opcode>(first & 0x0f);
  const bool is_compressed = (first & compressed_bit) != 0;
  if (opcode == Opcode::close) {
    return take_close(payload);
  }
  if ((first & final_bit) != 0 && opcode != Opcode::continuation) [[likely]] {
    return finish(opcode, payload, is_compressed);
  }
  Partial& whole = partial();
  if (opcode != Opcode::continuation) {
    whole.pieces.clear();
    whole.opcode = opcode;
    whole.is_compressed = is_compressed;
  }
  whole.pieces += payload;
  return (first & final_bit) != 0
             ? finish(*std::exchange(whole.opcode, std::nullopt), whole.pieces, whole.is_compressed)
             : nullptr;
}

const SocketMessage* FrameDecoder::take_close(std::string_view payload) {
  if (payload.empty()) {
    return &(message_ = {.opcode = Opcode::close, .code = close_code::no_status});
  }
  const int code = payload.size() >= 2 ? static_cast<int>(read_big_endian(&payload.front(), 2)) : 0;
  if (!is_sendable(code)) {
    return fault(close_code::protocol_error, "the close code is not valid");
  }
  if (!reflect::is_utf8(payload.substr(2))) {
    return fault(close_code::invalid_data, "the reason is not UTF-8");
  }
  return &(message_ = {Opcode::close, payload.substr(2), code});
}

const SocketMessage* FrameDecoder::finish(Opcode opcode, std::string_view payload,
                                          bool is_compressed) {
  if (is_compressed) {
    Partial& whole = partial();
    std::optional<std::string> plain = inflate_message(payload, whole.window, rules_.max_size);
    if (!plain || plain->size() > rules_.max_size) {
      return plain ? fault(close_code::too_big, "the message is too large")
                   : fault(close_code::invalid_data, "the message does not inflate");
    }
    payload = whole.pieces = std::move(*plain);
    if (rules_.keeps_context) {
      slide_window(whole.window, payload);
    }
  }
  if (opcode == Opcode::text && !reflect::is_utf8(payload)) {
    return fault(close_code::invalid_data, "the text is not UTF-8");
  }
  return &(message_ = {opcode, payload});
}

const SocketMessage* FrameDecoder::fault(int code, std::string_view reason) {
  return &(message_ = {Opcode::close, reason, code, true});
}

FrameDecoder::Partial& FrameDecoder::partial() {
  partial_ = partial_ ? std::move(partial_) : std::make_unique<Partial>();
  return *partial_;
}

bool FrameDecoder::rest() {
  if (partial_ && !partial_->opcode) {
    std::string().swap(partial_->pieces);
    if (partial_->window.empty()) {
      partial_.reset();
    }
  }
  return !partial_;
}

void write_frame(Buffer& out, Opcode opcode, std::string_view payload, FrameStyle style) {
  std::uint8_t first = final_bit | std::to_underlying(opcode);
  std::string packed;
  if (style.is_deflated && opcode < Opcode::close && payload.size() >= shortest_to_compress) {
    packed = deflate_message(payload);
    if (packed.size() < payload.size()) {
      payload = packed;
      first |= compressed_bit;
    }
  }
  constexpr std::size_t longest_head = 14;
  const std::size_t size = payload.size();
  const int extension = size > UINT16_MAX ? 8 : size > longest_control ? 2 : 0;
  char* cursor = out.prepare(longest_head + size);
  *cursor++ = static_cast<char>(first);
  *cursor++ = static_cast<char>((style.is_masked ? masked_bit : 0) | (extension == 8   ? 127
                                                                      : extension == 2 ? 126
                                                                                       : size));
  for (int shift = 8 * (extension - 1); shift >= 0; shift -= 8) {
    *cursor++ = static_cast<char>(size >> shift);
  }
  if (style.is_masked) {
    // It must not be predictable (10.3).
    check_system_call(static_cast<int>(getrandom(cursor, 4, 0)), "getrandom");
    cursor += 4;
  }
  payload.copy(cursor, size);
  if (style.is_masked) {
    apply_mask(cursor, size, cursor - 4);
  }
  out.commit(cursor + size);
}

void write_close(Buffer& out, int code, std::string_view reason, FrameStyle style) {
  std::string payload;
  if (code != close_code::no_status) {
    reason = reason.substr(0, longest_control - 2);
    while (!reflect::is_utf8(reason)) {
      reason.remove_suffix(1);
    }
    payload = {static_cast<char>(code >> 8), static_cast<char>(code)};
    payload += reason;
  }
  write_frame(out, Opcode::close, payload, style);
}

std::string accept_key(std::string_view key) {
  return reflect::encode_base64(
      net::digest("SHA1", std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
}

}  // namespace gyre::http
