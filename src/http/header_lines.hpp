// Writes and reads header lines that are known to be well formed, each ending in CRLF.
#pragma once

#include <gyre/core/buffer.hpp>
#include <gyre/http/request.hpp>

#include "http/syntax.hpp"

namespace gyre::http {

inline void append_header(Buffer& lines, std::string_view name, std::string_view value) {
  char* out = std::ranges::copy(name, lines.prepare(name.size() + value.size() + 4)).out;
  *out++ = ':';
  *out++ = ' ';
  out = std::ranges::copy(value, out).out;
  *out++ = '\r';
  *out++ = '\n';
  lines.commit(out);
}

inline HeaderView take_header(std::string_view& lines) {
  std::string_view line = take_until(lines, '\n');
  line.remove_suffix(1);
  const std::string_view name = take_until(line, ':');
  return {name, trim(line)};
}

/// The first of that name, in any letter case.
inline std::optional<std::string_view> find_header(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    if (const HeaderView header = take_header(lines); equals_ignoring_case(header.name, name)) {
      return header.value;
    }
  }
  return std::nullopt;
}

inline std::vector<HeaderView> list_headers(std::string_view lines) {
  std::vector<HeaderView> all;
  while (!lines.empty()) {
    all.push_back(take_header(lines));
  }
  return all;
}

}  // namespace gyre::http
