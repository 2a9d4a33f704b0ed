#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string>

#include <gyre/observe/log.hpp>

#include "observe/log_line.hpp"
#include "observe/log_queue.hpp"

namespace gyre::log {
namespace {

constinit std::atomic<Level> lowest_level = Level::info;

Format choose(Format format) {
  if (format != Format::auto_) {
    return format;
  }
  return ::isatty(STDERR_FILENO) == 1 ? Format::text : Format::json;
}

std::string report_loss(std::uint64_t dropped);

struct Logger {
  std::mutex mutex;  ///< Guards the format and the name.
  Format format = choose(Format::auto_);
  std::string process = "gyre";
  LogQueue queue{report_loss};
};

Logger& logger() {
  // It outlives every destructor that might log.
  [[clang::no_destroy]] static Logger instance;
  return instance;
}

std::string line_for(Level level, std::string_view message, std::initializer_list<Field> fields) {
  std::unique_lock lock(logger().mutex);
  const Format format = logger().format;
  const std::string process = logger().process;
  lock.unlock();
  return format_line({level, process, message, fields}, format);
}

std::string report_loss(std::uint64_t dropped) {
  return line_for(Level::warning, "log lines were dropped because standard error was too slow",
                  {{"dropped", dropped}});
}

void write(Level level, std::string_view message, std::initializer_list<Field> fields) {
  if (enabled(level)) {
    logger().queue.push(line_for(level, message, fields));
  }
}

// This runs after the static destructors of the program and its modules.
[[gnu::destructor]] void flush_at_exit() {
  flush(Duration(500));
}

}  // namespace

void debug(std::string_view message, std::initializer_list<Field> fields) {
  write(Level::debug, message, fields);
}

void info(std::string_view message, std::initializer_list<Field> fields) {
  write(Level::info, message, fields);
}

void warning(std::string_view message, std::initializer_list<Field> fields) {
  write(Level::warning, message, fields);
}

void error(std::string_view message, std::initializer_list<Field> fields) {
  write(Level::error, message, fields);
}

void configure(const Options& options, std::string_view process_name) {
  const std::lock_guard lock(logger().mutex);
  lowest_level = options.level;
  logger().format = choose(options.format);
  logger().process = process_name;
}

bool enabled(Level level) {
  return level >= lowest_level.load(std::memory_order_relaxed);
}

void flush(Duration at_most) {
  logger().queue.flush(at_most);
}

}  // namespace gyre::log
