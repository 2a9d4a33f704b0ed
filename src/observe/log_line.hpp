// Formats one log entry as one line, whatever its text holds. In the text format, a field of lines
// follows it, indented.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <gyre/observe/log.hpp>

namespace gyre::log {

inline constexpr std::size_t longest_line = std::size_t{16} * 1024;

struct Entry {
  Level level;
  std::string_view process;
  std::string_view message;
  std::span<const Field> fields;
  std::string_view trace_id = {};
};

/// Stamps the entry with the time and the pid. The line ends in a newline.
std::string format_line(const Entry& entry, Format format);

/// What follows the message, within `room` bytes.
std::string format_fields(const Entry& entry, Format format, std::size_t room);

}  // namespace gyre::log
