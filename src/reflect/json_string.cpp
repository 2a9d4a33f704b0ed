#include "reflect/json_string.hpp"

#include <fmt/compile.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include <gyre/reflect/json.hpp>

namespace gyre::reflect {
namespace {

constexpr std::size_t room_for_closing = 8;
constexpr std::uint64_t every_byte = 0x0101'0101'0101'0101;
constexpr std::uint64_t high_bits = every_byte * 0x80;

bool needs_escape(char32_t character) {
  return character < 0x20 || character == '"' || character == '\\';
}

bool needs_escape_among_eight(std::uint64_t bytes) {
  const auto below = [](std::uint64_t word, std::uint64_t bound) {
    return (word - every_byte * bound) & ~word & high_bits;
  };
  return (below(bytes, 0x20) | below(bytes ^ (every_byte * '"'), 1) |
          below(bytes ^ (every_byte * '\\'), 1)) != 0;
}

/// How many bytes at the front need no escape. Each is also ORed into `seen`.
std::size_t count_plain(std::string_view text, std::uint64_t& seen) {
  std::size_t count = 0;
  for (std::uint64_t bytes = 0; count + sizeof(bytes) <= text.size(); count += sizeof(bytes)) {
    std::memcpy(&bytes, text.data() + count, sizeof(bytes));
    if (needs_escape_among_eight(bytes)) {
      break;
    }
    seen |= bytes;
  }
  for (; count < text.size() && !needs_escape(static_cast<unsigned char>(text[count])); ++count) {
    seen |= static_cast<unsigned char>(text[count]);
  }
  return count;
}

void write_escape(char32_t character, Buffer& out) {
  constexpr std::u32string_view brief = U"\"\\\n\r\t";
  char* cursor = out.prepare(6);
  if (const std::size_t index = brief.find(character); index != brief.npos) {
    *cursor++ = '\\';
    *cursor++ = "\"\\nrt"[index];
    out.commit(cursor);
  } else {
    out.commit(fmt::format_to(cursor, FMT_COMPILE("\\u{:04x}"), std::uint32_t{character}));
  }
}

/// DEL and the C1 controls, the line separators, and the marks that reverse the text after them.
bool misleads_a_terminal(char32_t character) {
  return (character >= 0x7f && character <= 0x9f) || (character >= 0x2028 && character <= 0x202e) ||
         (character >= 0x2066 && character <= 0x2069);
}

/// `bytes` is one valid character.
char32_t decode(std::string_view bytes) {
  char32_t character = static_cast<unsigned char>(bytes[0]);
  if (bytes.size() > 1) {
    character &= 0x7fU >> bytes.size();
  }
  for (const char byte : bytes.substr(1)) {
    character = character << 6U | (byte & 0x3fU);
  }
  return character;
}

}  // namespace

bool is_utf8(std::string_view text) {
  return text.empty() || simdjson::validate_utf8(text);
}

std::string_view whole_characters(std::string_view text, std::size_t count) {
  constexpr int most_continuations = 3;
  for (int step = 0; step < most_continuations; ++step) {
    if (count > 0 && count < text.size() && (text[count] & 0xc0) == 0x80) {
      --count;
    }
  }
  return text.substr(0, count);
}

bool write_json_string(std::string_view text, Buffer& out) {
  std::uint64_t seen = 0;
  // Or else a long text would be copied again, to make room for its last quote.
  out.prepare(text.size() + room_for_closing);
  out.push_back('"');
  for (std::string_view rest = text;;) {
    const std::size_t plain = count_plain(rest, seen);
    out.append(rest.substr(0, plain));
    if (plain == rest.size()) {
      break;
    }
    write_escape(static_cast<unsigned char>(rest[plain]), out);
    rest.remove_prefix(plain + 1);
  }
  out.push_back('"');
  return (seen & high_bits) == 0 || is_utf8(text);
}

void write_json_text(std::string_view text, Buffer& out) {
  out.push_back('"');
  while (!text.empty()) {
    const int leading_ones = std::countl_one(static_cast<unsigned char>(text[0]));
    std::string_view bytes = text.substr(0, std::max(leading_ones, 1));
    if (leading_ones > 0 && !is_utf8(bytes)) {
      bytes = text.substr(0, 1);
      out.append("\uFFFD");
    } else if (const char32_t character = decode(bytes);
               needs_escape(character) || misleads_a_terminal(character)) {
      write_escape(character, out);
    } else {
      out.append(bytes);
    }
    text.remove_prefix(bytes.size());
  }
  out.push_back('"');
}

}  // namespace gyre::reflect
