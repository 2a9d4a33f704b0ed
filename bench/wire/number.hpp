// Numbers in requests and replies.
#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string_view>

namespace bench {

/// A number that is the whole of `text`.
inline std::optional<std::size_t> parse_number(std::string_view text, int base = 10) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace bench
