#include "lines.hpp"

#include <algorithm>

#include <gyre/core/error.hpp>

namespace collect {
namespace {

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

}  // namespace

std::string_view skip_mark(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw gyre::Error(gyre::Code::unsupported_format, "it is in UTF-16; save it as UTF-8");
  }
  if (start.starts_with("\x1f\x8b")) {
    throw gyre::Error(gyre::Code::unsupported_format,
                      "it is compressed; unpack a file, and give a request Content-Encoding: gzip");
  }
  return without_mark(start);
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
    // Files that have been joined may have a mark on any line.
    std::string_view line = without_mark(rest.substr(0, size));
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
