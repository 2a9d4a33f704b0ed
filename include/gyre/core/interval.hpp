// A steady beat. Ticks fall on whole periods from the moment it was made, however long the work
// between them takes.
#pragma once

#include <gyre/core/shared.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>

namespace gyre {

class Interval {
 public:
  /// Throws unless the period is positive.
  explicit Interval(Duration period);
  Interval(const Interval&) = delete;
  Interval& operator=(const Interval&) = delete;
  /// Fails its waiters with `unavailable`.
  ~Interval();

  /// Waits for the next tick, and gives the time at which that was due. If ticks have passed
  /// meanwhile, it gives the latest without delay, and skips the others. Each tick goes to one
  /// waiter, in order of arrival. On cancellation it throws at once, and uses no tick.
  Step<TimePoint> tick();

 private:
  class State;

  detail::Shared<State> state_;
};

}  // namespace gyre
