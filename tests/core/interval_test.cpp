#include <gyre/coordination.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

using Intervals = LoopTest;

TEST_F(Intervals, TickOnWholePeriodsAndSkipWhatWasMissed) {
  const TimePoint made = Clock::now();
  Interval interval(3ms);
  const TimePoint first = run(interval.tick());
  EXPECT_GE(first, made + 3ms);
  wait_until([&] { return Clock::now() > first + 10ms; });
  const TimePoint late = run(interval.tick());
  const TimePoint next = run(interval.tick());
  EXPECT_GE(late, first + 9ms);
  EXPECT_GT(next, late);
  EXPECT_LE(next, Clock::now());
  EXPECT_EQ((late - first) % 3ms, 0ms);
  EXPECT_EQ((next - first) % 3ms, 0ms);
}

TEST_F(Intervals, GiveEachTickToOneWaiterInOrder) {
  Interval interval(2ms);
  auto destroyed = launch(loop, interval.tick());
  Started first(loop, interval.tick());
  Started second(loop, interval.tick());
  destroyed.reset();
  EXPECT_LT(first.result(), second.result());
}

TEST_F(Intervals, EndAWaitOnCancellationOrDestruction) {
  auto interval = std::make_unique<Interval>(forever);
  EXPECT_EQ(error_of(timeout(1ms, interval->tick())).code(), Code::deadline_exceeded);
  Started first(loop, interval->tick());
  Started second(loop, interval->tick());
  interval.reset();
  EXPECT_EQ(first.failure(), Code::unavailable);
  EXPECT_EQ(second.failure(), Code::unavailable);
}

TEST_F(Intervals, NeedAPeriod) {
  EXPECT_THAT(error_from([] { Interval(0ms); }).message(), HasSubstr("at least 1ms"));
}

}  // namespace
}  // namespace gyre::testing
