#include "net/percent.hpp"

#include <algorithm>
#include <charconv>

namespace gyre::net {

std::string_view percent_decode(std::string_view text, Plus plus, std::string& scratch) {
  const auto is_special = [&](char byte) {
    return byte == '%' || (byte == '+' && plus == Plus::is_space);
  };
  if (std::ranges::none_of(text, is_special)) {
    return text;
  }
  scratch.clear();
  for (const char* cursor = text.begin(); cursor != text.end(); ++cursor) {
    unsigned char escaped = 0;
    if (*cursor == '%' && text.end() - cursor > 2 &&
        std::from_chars(cursor + 1, cursor + 3, escaped, 16).ptr == cursor + 3) {
      scratch.push_back(static_cast<char>(escaped));
      cursor += 2;
    } else {
      scratch.push_back(*cursor == '+' && plus == Plus::is_space ? ' ' : *cursor);
    }
  }
  return scratch;
}

}  // namespace gyre::net
