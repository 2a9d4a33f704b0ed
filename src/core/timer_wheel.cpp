#include "core/timer_wheel.hpp"

#include <algorithm>
#include <bit>

namespace gyre {

void TimerWheel::set(Timer& timer, TimePoint due) {
  timer.due_ = due;
  if (due == never) {
    timer.unlink();
  } else {
    place(timer);
  }
}

void TimerWheel::place(Timer& timer) {
  constexpr std::uint64_t last_tick = (std::uint64_t{1} << (digit_bits * level_count)) - 1;
  const auto wait = std::chrono::ceil<Duration>(std::max(timer.due_, origin_) - origin_);
  const std::uint64_t tick = std::min<std::uint64_t>(wait.count(), last_tick);
  if (tick <= present_) {
    overdue_.push_back(timer);
    return;
  }
  const std::size_t level = (std::bit_width(tick ^ present_) - 1) / digit_bits;
  const unsigned digit = (tick >> (level * digit_bits)) % 64;
  levels_[level].slots[digit].push_back(timer);
  levels_[level].occupied |= std::uint64_t{1} << digit;
}

// Every timer of one level is due before any timer of the level above it.
TimerWheel::Slot TimerWheel::next_slot() {
  unsigned shift = 0;
  for (Level& level : levels_) {
    while (level.occupied != 0) {
      const std::uint64_t digit = std::countr_zero(level.occupied);
      if (!level.slots[digit].empty()) {
        const std::uint64_t higher_digits = present_ >> (shift + digit_bits);
        return {&level.slots[digit], ((higher_digits << digit_bits) | digit) << shift};
      }
      level.occupied &= level.occupied - 1;
    }
    shift += digit_bits;
  }
  return {};
}

TimePoint TimerWheel::next_wake() {
  if (!overdue_.empty() || !collected_.empty()) {
    return origin_;
  }
  const Slot slot = next_slot();
  return slot.timers != nullptr ? origin_ + Duration(slot.first_tick) : never;
}

void TimerWheel::advance(TimePoint now) {
  const std::uint64_t target = std::chrono::floor<Duration>(now - origin_).count();
  while (present_ < target) {
    const Slot slot = next_slot();
    if (slot.timers == nullptr || slot.first_tick > target) {
      present_ = target;
      break;
    }
    present_ = slot.first_tick;
    while (Timer* timer = slot.timers->pop_front()) {
      place(*timer);
    }
  }
  collected_.splice(overdue_);
}

bool TimerWheel::fire_one() {
  Timer* timer = collected_.pop_front();
  if (timer != nullptr) {
    timer->on_timer();
  }
  return timer != nullptr;
}

}  // namespace gyre
