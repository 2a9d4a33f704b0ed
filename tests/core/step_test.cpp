#include <memory>

#include <gyre/core/combine.hpp>

#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

using Steps = LoopTest;

Step<int> give(int value, Duration delay = 0ms) {
  if (delay > 0ms) {
    co_await sleep(delay);
  }
  co_return value;
}

Step<int> fail(std::string message, Duration delay) {
  co_await sleep(delay);
  throw Error(Code::conflict, std::move(message));
}

// Waits for ever, and records why it stopped.
Step<int> hang(Code& reason) {
  try {
    co_await sleep(forever);
  } catch (const Error& error) {
    reason = error.code();
    throw;
  }
  co_return 0;
}

TEST_F(Steps, DoNothingUntilAwaited) {
  bool has_run = false;
  const auto work = [&]() -> Step<> {
    has_run = true;
    co_return;
  };
  Step<> step = work();
  turn();
  EXPECT_FALSE(has_run);
  run(std::move(step));
  EXPECT_TRUE(has_run);
}

TEST_F(Steps, FailIfTheyEndWithoutTheirResult) {
  const auto forgetful = []() -> Step<int> { co_await yield(); };
  EXPECT_THAT(error_of(forgetful()).message(), HasSubstr("without co_return"));
}

TEST_F(Steps, ReturnMoveOnlyResults) {
  const auto make = []() -> Step<std::unique_ptr<int>> {
    co_return std::make_unique<int>(co_await give(7, 1ms));
  };
  EXPECT_EQ(*run(make()), 7);
}

TEST_F(Steps, DoNotGrowTheStackOverAMillionReadyAwaits) {
  const auto depth = []() -> Step<std::intptr_t> {
    co_return reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
  };
  const auto measure = [&]() -> Step<std::intptr_t> {
    const std::intptr_t first = co_await depth();
    std::intptr_t furthest = 0;
    for (int count = 0; count < 1'000'000; ++count) {
      furthest = std::max(furthest, std::abs(co_await depth() - first));
    }
    co_return furthest;
  };
  EXPECT_LT(run(measure()), 1024);
}

TEST_F(Steps, SleepAtLeastAsLongAsAskedEvenAfterBusyWork) {
  const auto work = []() -> Step<Clock::duration> {
    const TimePoint start = Clock::now() + 10ms;
    while (Clock::now() < start) {
    }
    co_await sleep(15ms);
    co_return Clock::now() - start;
  };
  EXPECT_GE(run(work()), 15ms);
}

TEST_F(Steps, TakeTurnsWhenTheyYield) {
  std::string order;
  const auto speak = [&](char letter) -> Step<> {
    for (int count = 0; count < 3; ++count) {
      order += letter;
      co_await yield();
    }
  };
  run(all(speak('a'), speak('b')));
  EXPECT_EQ(order, "ababab");
}

TEST_F(Steps, AllGivesResultsInTheOrderOfItsArguments) {
  EXPECT_EQ(run(all(give(1, 9ms), sleep(1ms), give(3))), std::tuple(1, Done{}, 3));
  std::vector<Step<int>> steps;
  steps.push_back(give(1, 5ms));
  steps.push_back(give(2));
  EXPECT_THAT(run(all(std::move(steps))), ElementsAre(1, 2));
  EXPECT_TRUE(run(all(std::vector<Step<int>>{})).empty());
}

TEST_F(Steps, AllCancelsTheRestAndThrowsTheFirstFailure) {
  Code reason = Code::ok;
  EXPECT_EQ(error_of(all(hang(reason), fail("first", 1ms), fail("late", 1h))).message(), "first");
  EXPECT_EQ(reason, Code::cancelled);
}

TEST_F(Steps, AnyGivesTheFirstSuccessAndCancelsTheRest) {
  Code reason = Code::ok;
  EXPECT_EQ(run(any(hang(reason), fail("no", 1ms), give(3, 10ms))), 3);
  EXPECT_EQ(reason, Code::cancelled);
}

TEST_F(Steps, AnyThrowsTheFirstFailureIfAllFail) {
  EXPECT_EQ(error_of(any(fail("second", 40ms), fail("first", 1ms))).message(), "first");
  EXPECT_THAT(error_of(any(std::vector<Step<int>>{})).message(), HasSubstr("at least one"));
}

TEST_F(Steps, TimeoutReachesEveryDescendantAndLeavesTheCallerFree) {
  Code left = Code::ok;
  Code right = Code::ok;
  const auto work = [&]() -> Step<int> {
    try {
      co_await timeout(5ms, all(hang(left), timeout(1h, hang(right))));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::deadline_exceeded);
    }
    co_return co_await timeout(1h, give(1, 1ms));
  };
  EXPECT_EQ(run(work()), 1);
  EXPECT_EQ(left, Code::deadline_exceeded);
  EXPECT_EQ(right, Code::deadline_exceeded);
}

TEST_F(Steps, InheritTheSoonerDeadlineAndTheTrace) {
  const auto look = []() -> Step<Inheritance> { co_return Context::current().inherited(); };
  const auto work = [&]() -> Step<Inheritance> {
    Context::current().inherited().activity.trace.id_low = 42;
    co_return co_await timeout(1min, timeout(1h, look()));
  };
  const Inheritance inherited = run(work());
  EXPECT_LE(inherited.deadline, Clock::now() + 1min);
  EXPECT_EQ(inherited.activity.trace.id_low, 42U);
}

TEST_F(Steps, StayCancelledAfterCatchingTheError) {
  const auto stubborn = []() -> Step<int> {
    Code reason = Code::ok;
    try {
      co_await hang(reason);
    } catch (const Error&) {
      // Ignored: to see what the next wait does.
    }
    co_return co_await give(1);
  };
  EXPECT_EQ(error_of(timeout(1ms, stubborn())).code(), Code::deadline_exceeded);
}

TEST_F(Steps, SpawnKeepsATemporaryLambdaAndItsArgumentsAlive) {
  std::string seen;
  const auto work = [&]() -> Step<> {
    Scope scope;
    scope.spawn(
        [&seen, captured = std::string(100, 'c')](const std::string& argument) -> Step<> {
          co_await sleep(2ms);
          seen = captured + argument;
        },
        std::string(100, 'a'));
    co_await scope.join();
  };
  run(work());
  EXPECT_EQ(seen, std::string(100, 'c') + std::string(100, 'a'));
}

TEST_F(Steps, JoinWaitsForChildrenThatChildrenSpawn) {
  int ended = 0;
  const auto work = [&]() -> Step<> {
    Scope scope;
    scope.spawn([&]() -> Step<> {
      co_await sleep(1ms);
      scope.spawn([&]() -> Step<> { ended += co_await give(1, 1ms); });
    });
    co_await scope.join();
  };
  run(work());
  EXPECT_EQ(ended, 1);
}

TEST_F(Steps, JoinThrowsAChildsFailureButNotItsOwnersCancellation) {
  Code reason = Code::ok;
  const auto failing = [&]() -> Step<> {
    Scope scope;
    scope.spawn(hang, std::ref(reason));
    scope.spawn(fail, "child", 1ms);
    co_await scope.join();
  };
  EXPECT_EQ(error_of(failing()).message(), "child");

  const auto cancelling = [&]() -> Step<std::size_t> {
    Scope scope;
    scope.spawn(hang, std::ref(reason));
    co_await yield();
    scope.cancel();
    co_await scope.join();
    co_return scope.size();
  };
  EXPECT_EQ(run(cancelling()), 0U);
}

TEST_F(Steps, AScopeThatAnExceptionPassesDestroysItsChildren) {
  const auto token = std::make_shared<int>();
  const auto work = [&]() -> Step<> {
    Scope scope;
    scope.spawn([token]() -> Step<> { co_await all(sleep(1h), timeout(1h, sleep(1h))); });
    co_await fail("parent", 2ms);
  };
  EXPECT_EQ(error_of(work()).message(), "parent");
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(Steps, AScopeOutsideAStepSaysSo) {
  EXPECT_THAT(error_from([] { const Scope scope; }).message(), HasSubstr("running Step"));
}

}  // namespace
}  // namespace gyre::testing
