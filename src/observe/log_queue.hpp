// Carries lines to standard error on a thread of its own, so that a reader that is slow or stuck
// holds up nobody else. The lock is never held during a write.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include <gyre/core/time.hpp>

namespace gyre::log {

/// It must never be destroyed: its thread may be stuck in a write until the process ends.
class LogQueue {
 public:
  /// Formats the line that says how many were dropped.
  using LossReport = std::string (*)(std::uint64_t dropped);

  explicit LogQueue(LossReport report_loss) : report_loss_(report_loss) {}

  /// `line` ends in a newline. It is dropped if the queue is full.
  void push(std::string_view line);

  void flush(Duration at_most);

 private:
  bool start_writer();
  [[noreturn]] void write_forever();

  LossReport report_loss_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_progressed_;
  std::string waiting_;
  std::uint64_t dropped_ = 0;

  // Counts of lines, dropped ones included, by which `flush` knows when its own have gone.
  std::uint64_t pushed_ = 0;
  std::uint64_t settled_ = 0;

  bool has_writer_ = false;
};

}  // namespace gyre::log
