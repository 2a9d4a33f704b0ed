// The small pieces of HTTP's grammar (RFC 9110 5.6) that requests and replies share.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "reflect/wording.hpp"

namespace gyre::http {

/// A set of bytes: the letters, the digits and `others`.
class ByteSet {
 public:
  consteval explicit ByteSet(std::string_view others) {
    for (int byte = 0; byte < 128; ++byte) {
      const int lower = byte | 0x20;
      members_[byte] = (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') ||
                       others.contains(static_cast<char>(byte));
    }
  }

  constexpr bool contains(char byte) const { return members_[static_cast<unsigned char>(byte)]; }

  constexpr bool contains_all(std::string_view text) const {
    bool is_all = true;
    for (const char byte : text) {
      is_all &= contains(byte);
    }
    return is_all;
  }

 private:
  std::array<bool, 256> members_{};
};

inline constexpr ByteSet token_bytes("!#$%&'*+-.^_`|~");

constexpr bool is_token(std::string_view text) {
  return !text.empty() && token_bytes.contains_all(text);
}

/// What a field value may not hold: any control character but the tab.
constexpr bool is_control(char byte) {
  return (static_cast<unsigned char>(byte) < 0x20 && byte != '\t') || byte == 0x7f;
}

constexpr bool is_blank(char byte) {
  return byte == ' ' || byte == '\t';
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_blank(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

constexpr char to_lower(char byte) {
  return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte | 0x20) : byte;
}

constexpr bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

using reflect::take_until;

/// A Content-Type without its parameters.
constexpr std::string_view media_type(std::string_view content_type) {
  return trim(take_until(content_type, ';'));
}

}  // namespace gyre::http
