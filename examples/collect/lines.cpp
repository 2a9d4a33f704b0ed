#include "lines.hpp"

#include <algorithm>

#include <gyre/core/error.hpp>

namespace collect {

std::string_view skip_mark(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw gyre::Error(gyre::Code::unsupported_format, "it is in UTF-16; save it as UTF-8");
  }
  if (start.starts_with("\x1f\x8b")) {
    throw gyre::Error(gyre::Code::unsupported_format,
                      "it is compressed; unpack it, or send it with Content-Encoding: gzip");
  }
  return start.substr(start.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

std::optional<std::string_view> Lines::next(std::string_view& rest, bool is_whole) {
  while (!rest.empty()) {
    const auto size = static_cast<std::size_t>(
        std::ranges::find_if(rest, [](char byte) { return byte == '\n' || byte == '\r'; }) -
        rest.begin());
    // A CR may yet be followed by its LF.
    if (!is_whole && size + 1 >= rest.size()) {
      break;
    }
    std::string_view line = rest.substr(0, size);
    rest.remove_prefix(
        std::min(rest.size(), size + (rest.substr(size).starts_with("\r\n") ? 2 : 1)));
    ++number_;
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    if (!line.empty()) {
      return line.substr(0, line.find_last_not_of(" \t") + 1);
    }
  }
  return std::nullopt;
}

}  // namespace collect
