#include <sched.h>

#include <atomic>
#include <csignal>
#include <span>
#include <thread>

#include <gyre/blocking.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

static_assert(detail::Borrowed<std::reference_wrapper<int>> && detail::Borrowed<const char*> &&
              detail::Borrowed<std::string_view> && detail::Borrowed<std::span<int>>);
static_assert(!detail::Borrowed<std::string> && !detail::Borrowed<std::shared_ptr<int>> &&
              !detail::Borrowed<void (*)()>);

class Offload : public LoopTest {
 protected:
  void TearDown() override { is_released = true; }

  /// A job that holds its thread until the test releases it.
  auto holder() {
    return [this] {
      ++started;
      wait_until([this] { return is_released.load(); });
    };
  }
  void turn_small_until_empty() {
    wait_until([&] { return small.offloaded_count() == 0; }, [&] { small.turn(); });
  }

  std::atomic<int> started = 0;
  std::atomic<bool> is_released = false;
  Loop small{{.io = io(), .offload_threads = 1, .blocking_threads = 2, .offload_queue = 1}};
};

// Records the thread on which its last copy is destroyed.
std::shared_ptr<void> witness(std::thread::id& where) {
  return {nullptr, [&where](void*) { where = std::this_thread::get_id(); }};
}

void wait_for_cancellation() {
  wait_until(offload_cancelled);
}

TEST_F(Offload, RunsOnAnotherThreadWithMoveOnlyArgumentsAndResults) {
  EXPECT_NE(run(offload([] { return std::this_thread::get_id(); })), std::this_thread::get_id());
  const auto add = [](std::unique_ptr<int> left, int right) {
    return std::make_unique<int>(*left + right);
  };
  EXPECT_EQ(*run(offload_blocking(add, std::make_unique<int>(3), 4)), 7);
  EXPECT_EQ(loop.offloaded_count(), 0U);
  EXPECT_FALSE(offload_cancelled());
}

TEST_F(Offload, ThrowsTheJobsException) {
  EXPECT_THROW(run(offload([] { throw std::out_of_range("far"); })), std::out_of_range);
}

TEST_F(Offload, ThreadsBlockSignalsAndOnlyCpuThreadsGiveWay) {
  const auto inspect = [] {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    return std::pair(sigismember(&mask, SIGTERM) == 1, sched_getscheduler(0));
  };
  const auto before = inspect();
  EXPECT_EQ(run(offload(inspect)), std::pair(true, SCHED_BATCH));
  EXPECT_EQ(run(offload_blocking(inspect)), std::pair(true, before.second));
  EXPECT_EQ(inspect(), before);
}

TEST_F(Offload, AFullQueueFailsByNameAndLeavesTheOtherPoolAlone) {
  Started running(small, offload(holder()));
  Started queued(small, offload(holder()));
  EXPECT_EQ(Started(small, offload(holder())).failure(), Code::overloaded);
  EXPECT_EQ(small.offloaded_count(), 2U);
  EXPECT_EQ(gyre::run(small, offload_blocking([] { return 1; })), 1);
  is_released = true;
  running.result();
  queued.result();
}

TEST_F(Offload, UsesAsManyThreadsAsItIsAllowed) {
  const Started first(small, offload_blocking(holder()));
  const Started second(small, offload_blocking(holder()));
  Started third(small, offload_blocking([this] { return is_released.load(); }));
  wait_until([&] { return started == 2; });
  is_released = true;
  EXPECT_TRUE(third.result());
}

TEST_F(Offload, AQueuedJobIsWithdrawnWhenItsCallerIsCancelledOrDestroyed) {
  Started running(small, offload(holder()));
  Started queued(small, offload(holder()));
  queued.cancel();
  EXPECT_EQ(queued.failure(), Code::cancelled);
  launch(small, offload(holder())).reset();
  EXPECT_EQ(small.offloaded_count(), 1U);
  is_released = true;
  running.result();
  EXPECT_EQ(started, 1);
}

TEST_F(Offload, ACancelledCallerLeavesARunningJobToBeDestroyedOnTheLoop) {
  std::array<std::thread::id, 2> where;
  Started caller(small, offload([&, hold = holder(), capture = witness(where[0])] {
                   hold();
                   EXPECT_TRUE(offload_cancelled());
                   return witness(where[1]);
                 }));
  wait_until([&] { return started == 1; });
  caller.cancel();
  EXPECT_EQ(caller.failure(), Code::cancelled);
  EXPECT_EQ(small.offloaded_count(), 1U);
  is_released = true;
  turn_small_until_empty();
  EXPECT_THAT(where, ::testing::Each(std::this_thread::get_id()));
}

TEST_F(Offload, AnAbandonedExceptionIsDestroyedOnTheLoop) {
  std::thread::id where;
  auto caller = launch(small, offload([&] {
                         ++started;
                         wait_for_cancellation();
                         throw witness(where);
                       }));
  wait_until([&] { return started == 1; });
  caller.reset();
  turn_small_until_empty();
  EXPECT_EQ(where, std::this_thread::get_id());
}

TEST_F(Offload, FinishingCancelsEveryJobAndLeavesThePoolsUsable) {
  Started running(small, offload([&] {
                    ++started;
                    wait_for_cancellation();
                  }));
  Started queued(small, offload(holder()));
  wait_until([&] { return started == 1; });
  small.finish_offloaded();
  EXPECT_EQ(small.offloaded_count(), 0U);
  EXPECT_EQ(running.failure(), Code::cancelled);
  EXPECT_EQ(queued.failure(), Code::cancelled);
  EXPECT_EQ(gyre::run(small, offload([&] { return started.load(); })), 1);
}

TEST_F(Offload, ALoopWaitsForItsJobsAsItIsDestroyed) {
  std::thread::id where;
  {
    Loop brief({.io = io()});
    const Started caller(brief, offload([&, capture = witness(where)] {
                           ++started;
                           wait_for_cancellation();
                         }));
    wait_until([&] { return started == 1; });
  }
  EXPECT_EQ(where, std::this_thread::get_id());
}

TEST_F(Offload, IsNotStarvedByALoopThatNeverSleeps) {
  const auto spin = [] {
    for (const TimePoint end = Clock::now() + 5ms; Clock::now() < end;) {
    }
  };
  std::jthread([&] {
    cpu_set_t one_core{};
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    Loop pinned({.io = io()});
    const Started caller(pinned, offload(spin));
    wait_until([&] { return caller.has_finished(); }, [&] { pinned.turn(pinned.now()); });
  }).join();
}

}  // namespace
}  // namespace gyre::testing
