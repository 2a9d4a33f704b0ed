#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include <gyre/observe/log.hpp>
#include <gyre/observe/span.hpp>

#include "observe/log_line.hpp"
#include "observe/log_queue.hpp"
#include "observe/remarks.hpp"
#include "reflect/wording.hpp"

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
  std::mutex mutex;  ///< Guards the format, the name and the remarks.
  Format format = choose(Format::auto_);
  std::string process = "gyre";
  std::vector<Remark> remarks;
  LogQueue queue{report_loss};
};

Logger& logger() {
  // It outlives every destructor that might log.
  static Logger& instance = *new Logger;
  return instance;
}

// A flood costs little, since what comes once there is no room is not even formatted.
void keep_remark(const Entry& entry) {
  constexpr std::size_t most = 8;
  constexpr std::size_t longest_message = 200;
  constexpr std::size_t longest_fields = 3072;
  const std::lock_guard lock(logger().mutex);
  std::vector<Remark>& remarks = logger().remarks;
  if (remarks.size() == most) {
    const auto lesser =
        std::ranges::find_if(remarks, [&](const Remark& each) { return each.level < entry.level; });
    if (lesser == remarks.end()) {
      return;
    }
    remarks.erase(lesser);
  }
  remarks.push_back(
      {std::chrono::floor<Duration>(WallClock::now().time_since_epoch()).count(), entry.level,
       std::string(entry.process), reflect::valid_text(entry.message, longest_message),
       reflect::valid_text(format_fields(entry, Format::text, longest_line), longest_fields)});
}

std::string line_for(Level level, std::string_view message, std::initializer_list<Field> fields) {
  std::unique_lock lock(logger().mutex);
  const Format format = logger().format;
  const std::string process = logger().process;
  lock.unlock();
  const std::string trace_id = trace::id();
  const Entry entry{level, process, message, fields, trace_id};
  if (level >= Level::warning) {
    keep_remark(entry);
  }
  return format_line(entry, format);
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

std::vector<Remark> take_remarks() {
  const std::lock_guard lock(logger().mutex);
  return std::exchange(logger().remarks, {});
}

bool enabled(Level level) {
  return level >= lowest_level.load(std::memory_order_relaxed);
}

void flush(Duration at_most) {
  logger().queue.flush(at_most);
}

}  // namespace gyre::log
