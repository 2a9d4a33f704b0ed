// The runner reads a process's CPU time between its phases, while it waits for a line of input.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>

namespace bench {

using Clock = std::chrono::steady_clock;

/// `phase(end)` starts requests until then, lets them finish, and gives how many there were. It
/// runs once to warm up, and once to be measured.
template <typename Phase>
void run_supervised(double seconds, Phase phase) {
  for (const double length : {0.2, seconds}) {
    const Clock::time_point start = Clock::now();
    const std::uint64_t requests = phase(
        start + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(length)));
    const std::chrono::duration<double> taken = Clock::now() - start;
    std::printf("{\"requests\": %lu, \"seconds\": %f}\n", requests, taken.count());
    std::fflush(stdout);
    std::getchar();
  }
}

}  // namespace bench
