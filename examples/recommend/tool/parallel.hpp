// Spreads a loop over the cores.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "tool/progress.hpp"

namespace recommend {

/// `work(index)` must not throw.
template <class Work>
void for_each_index(std::size_t count, const std::string& job, Work work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> others(std::max(1U, std::thread::hardware_concurrency()) - 1);
  for (std::jthread& other : others) {
    other = std::jthread([&] {
      for (std::size_t index = 0; (index = next++) < count;) {
        work(index);
      }
    });
  }
  Progress progress(job, count);
  for (std::size_t index = 0; (index = next++) < count; progress.reach(index)) {
    work(index);
  }
}

}  // namespace recommend
