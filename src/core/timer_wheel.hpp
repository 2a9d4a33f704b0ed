// A hierarchical timing wheel that ticks in milliseconds. A timer sits at the level of the highest
// base-64 digit in which its tick differs from the present one, and drops to a lower level when
// the present reaches that digit. It is therefore moved at most once per level.
#pragma once

#include <array>
#include <cstdint>

#include <gyre/core/timer.hpp>

namespace gyre {

class TimerWheel {
 public:
  explicit TimerWheel(TimePoint origin) : origin_(origin) {}

  /// Replaces any earlier setting. `never` only cancels.
  void set(Timer& timer, TimePoint due);

  /// No timer is due before this time.
  TimePoint next_wake();

  /// Collects what is due by `now`, in order of ticks, for `fire_one`.
  void advance(TimePoint now);

  /// Runs one collected timer, if there is one.
  bool fire_one();

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned level_count = 7;  // 139 years

  struct Level {
    std::uint64_t occupied = 0;  // A bit may outlast its slot's timers, which leave unannounced.
    std::array<List<Timer>, 64> slots;
  };

  struct Slot {
    List<Timer>* timers = nullptr;
    std::uint64_t first_tick = 0;
  };

  void place(Timer& timer);
  Slot next_slot();

  TimePoint origin_;
  std::uint64_t present_ = 0;
  std::array<Level, level_count> levels_;
  List<Timer> overdue_;
  List<Timer> collected_;
};

}  // namespace gyre
