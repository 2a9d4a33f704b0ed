// Tells how far a long job has come, on standard error, about once a second.
#pragma once

#include <fmt/core.h>

#include <chrono>
#include <string>

namespace recommend {

class Progress {
 public:
  Progress(std::string job, std::size_t total) : job_(std::move(job)), total_(total) {}

  void reach(std::size_t done) {
    if (const auto now = std::chrono::steady_clock::now(); now >= next_ && total_ > 0) {
      next_ = now + period;
      fmt::print(stderr, "{}: {}%\n", job_, 100 * done / total_);
    }
  }

 private:
  static constexpr std::chrono::seconds period{1};

  std::string job_;
  std::size_t total_;
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + period;
};

}  // namespace recommend
