#include "support/loop_test.hpp"

#include <csignal>

#include <gyre/core/combine.hpp>
#include <gyre/core/signals.hpp>

namespace gyre::testing {
namespace {

using Loops = LoopTest;

struct Bell : Timer {
  void on_timer() override { rung_at = Clock::now(); }

  std::optional<TimePoint> rung_at;
};

TEST_F(Loops, SleepUntilTheirNextTimer) {
  Bell bell;
  Bell cancelled;
  const TimePoint start = loop.read_clock();
  loop.set_timer(bell, 30ms);
  loop.set_timer(cancelled, 10ms);
  cancelled.cancel_timer();
  int turns = 0;
  for (; !bell.rung_at; ++turns) {
    loop.turn();
  }
  EXPECT_GE(*bell.rung_at - start, 30ms);
  EXPECT_LT(turns, 5);
  EXPECT_FALSE(cancelled.rung_at);
}

TEST_F(Loops, DeliverSignalsAsEvents) {
  std::vector<int> seen;
  const Signals signals(loop, {SIGUSR1, SIGUSR2}, [&](int number) { seen.push_back(number); });
  std::raise(SIGUSR2);
  turn_until([&] { return seen.size() == 1; });
  std::raise(SIGUSR1);
  turn_until([&] { return seen.size() == 2; });
  EXPECT_THAT(seen, ElementsAre(SIGUSR2, SIGUSR1));
}

TEST_F(Loops, FireTimersWhileATaskKeepsPostingItself) {
  struct Greedy : Task {
    explicit Greedy(Loop& owner) : loop(owner) { loop.post(*this); }
    void on_turn() override { loop.post(*this); }
    Loop& loop;
  };
  const Greedy greedy(loop);
  Bell bell;
  loop.set_timer(bell, 5ms);
  turn_until([&] { return bell.rung_at.has_value(); });
  EXPECT_TRUE(greedy.is_posted());
}

TEST_F(Loops, InterruptAStepWhoseAwaitsAreAlwaysReady) {
  const auto ready = []() -> Step<> { co_return; };
  const auto spin = [&]() -> Step<> {
    for (;;) {
      co_await ready();
    }
  };
  EXPECT_EQ(error_of(timeout(10ms, spin())).code(), Code::deadline_exceeded);
}

TEST_F(Loops, UseTheBackEndThatWasAskedFor) {
  EXPECT_TRUE(io() == Io::auto_ || loop.backend_name() == io_name());
}

}  // namespace
}  // namespace gyre::testing
