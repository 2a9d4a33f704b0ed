// Time that means the same in another process, and after a restart.
#pragma once

#include <cstdint>

#include <gyre/core/time.hpp>

namespace gyre {

/// Milliseconds since 1970.
using WallTime = std::int64_t;

inline constexpr WallTime wall_never = INT64_MAX;

inline WallTime wall_now() {
  return std::chrono::floor<Duration>(WallClock::now().time_since_epoch()).count();
}

/// A span of a century or more gives `wall_never`.
constexpr WallTime wall_after(WallTime start, Duration span) {
  return start == wall_never || span >= std::chrono::years(100) ? wall_never : start + span.count();
}

inline Duration wall_until(WallTime moment) {
  return moment == wall_never ? forever : Duration(moment - wall_now());
}

}  // namespace gyre
