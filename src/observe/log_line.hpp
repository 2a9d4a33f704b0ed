// Formats one log entry as exactly one line, whatever its text holds.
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
};

/// Stamps the entry with the time and the pid. The line ends in a newline.
std::string format_line(const Entry& entry, Format format);

}  // namespace gyre::log
