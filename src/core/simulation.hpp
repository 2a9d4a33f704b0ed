// While one exists, what its thread does is a function of a seed: the clocks stand still until they
// are moved, random numbers repeat, and offloaded jobs run on their loop.
#pragma once

#include <cstdint>

#include <gyre/core/time.hpp>

namespace gyre {

class Simulation {
 public:
  /// Throws if the thread has one already.
  Simulation(std::uint64_t seed, WallClock::time_point start);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// This thread's, or null.
  static const Simulation* present();

  TimePoint now() const { return origin + elapsed_; }
  WallClock::time_point wall_now() const { return start_ + elapsed_; }
  void advance(Clock::duration span) { elapsed_ += span; }

 private:
  // Far from 0, which as a default stands for "long ago".
  static constexpr TimePoint origin{std::chrono::days(100)};

  WallClock::time_point start_;
  Clock::duration elapsed_{0};
};

}  // namespace gyre
