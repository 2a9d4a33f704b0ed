// The time types of the whole framework. Time is monotonic: it ignores changes to the wall clock.
#pragma once

#include <chrono>
#include <string>

namespace gyre {

/// `std::chrono::steady_clock`, except under a TestApp.
struct Clock {
  using duration = std::chrono::steady_clock::duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::steady_clock::time_point;
  static constexpr bool is_steady = true;

  static time_point now() noexcept;
};

/// `std::chrono::system_clock`, except under a TestApp.
struct WallClock {
  using time_point = std::chrono::system_clock::time_point;

  static time_point now() noexcept;
};

using TimePoint = Clock::time_point;

/// Milliseconds are the resolution of timers, and hold any sensible span without overflow.
using Duration = std::chrono::milliseconds;

/// A span that never ends.
inline constexpr Duration forever = Duration::max();

/// A moment that never comes.
inline constexpr TimePoint never = TimePoint::max();

/// `start + span`, except that a span of a century or more gives `never`.
constexpr TimePoint later(TimePoint start, Duration span) {
  constexpr Duration century = std::chrono::years(100);
  if (span >= century) {
    return never;
  }
  return span > Duration::zero() ? start + span : start;
}

/// In the largest unit that is exact, as settings spell it: "250ms", "90s", "2h", "forever".
std::string to_text(Duration span);

}  // namespace gyre
