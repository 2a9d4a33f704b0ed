// The process's latest warnings and errors, for the console.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gyre/observe/log.hpp>

namespace gyre::log {

/// Its texts are valid UTF-8.
struct Remark {
  /// Milliseconds since 1970.
  std::int64_t time;
  Level level;
  std::string process;
  std::string message;
  /// As the text format has them, cut short at 3 KiB.
  std::string fields;
};

/// Up to eight of those that were logged since the last call, oldest first. Errors come before
/// warnings in the choice.
std::vector<Remark> take_remarks();

}  // namespace gyre::log
