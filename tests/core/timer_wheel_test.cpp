#include "core/timer_wheel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace gyre {
namespace {

using namespace std::chrono_literals;

struct Probe : Timer {
  void on_timer() override { ++firings; }

  int firings = 0;
  TimePoint expected = never;
};

// From microseconds to months, so that every level is used.
std::chrono::microseconds random_span(std::mt19937_64& random) {
  return std::chrono::microseconds(random() % (std::uint64_t{1} << (random() % 44)));
}

TEST(TimerWheel, FiresEachTimerOnceNeverEarlyAndNeverATickLate) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937_64 random(seed);
    TimePoint now{1000s};
    TimerWheel wheel(now);
    std::array<Probe, 50> probes;
    for (int step = 0; step < 2000; ++step) {
      Probe& chosen = probes[random() % probes.size()];
      chosen.expected = random() % 5 == 0 ? never : now + random_span(random);
      wheel.set(chosen, chosen.expected);

      const TimePoint soonest = std::ranges::min_element(probes, {}, &Probe::expected)->expected;
      ASSERT_TRUE(soonest == never || wheel.next_wake() < std::max(soonest, now) + 1ms);

      now += random_span(random) / 1000;
      wheel.advance(now);
      while (wheel.fire_one()) {
      }
      for (Probe& probe : probes) {
        if (std::exchange(probe.firings, 0) == 1) {
          ASSERT_LE(std::exchange(probe.expected, never), now);
        }
        ASSERT_GT(probe.expected, now - 1ms);
        ASSERT_EQ(probe.is_set(), probe.expected != never);
      }
    }
  }
}

TEST(TimerWheel, ForgetsATimerThatIsDestroyed) {
  TimerWheel wheel(TimePoint{});
  {
    Probe probe;
    wheel.set(probe, TimePoint{5s});
  }
  EXPECT_EQ(wheel.next_wake(), never);
}

TEST(Time, AHugeSpanIsNeverAndDoesNotWrapIntoThePast) {
  EXPECT_EQ(later(Clock::now(), forever), never);
  EXPECT_EQ(later(Clock::now(), 99'999'999h), never);
  EXPECT_EQ(later(TimePoint{5s}, -1s), TimePoint{5s});
}

}  // namespace
}  // namespace gyre
