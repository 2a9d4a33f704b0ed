#include <gyre/coordination.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

using Semaphores = LoopTest;

TEST_F(Semaphores, ServeWaitersInOrderAndLetNobodyOvertake) {
  Semaphore semaphore(1);
  auto held = semaphore.try_acquire();
  Started first(loop, semaphore.acquire());
  Started second(loop, semaphore.acquire());
  held.reset();
  EXPECT_FALSE(semaphore.try_acquire());
  Semaphore::Permit permit = first.result();
  EXPECT_FALSE(second.has_finished());
  permit.release();
  permit = second.result();
  permit = {};
  EXPECT_EQ(semaphore.available(), 1U);
}

TEST_F(Semaphores, PassOnThePermitOfAWokenWaiterThatIsCancelledOrDestroyed) {
  Semaphore semaphore(1);
  auto held = semaphore.try_acquire();
  auto destroyed = launch(loop, semaphore.acquire());
  Started cancelled(loop, semaphore.acquire());
  Started last(loop, semaphore.acquire());
  held.reset();
  destroyed.reset();
  cancelled.cancel();
  EXPECT_EQ(cancelled.failure(), Code::cancelled);
  const Semaphore::Permit permit = last.result();
  EXPECT_EQ(semaphore.available(), 0U);
}

TEST_F(Semaphores, MayBeDestroyedWithWaitersAndPermits) {
  auto semaphore = std::make_unique<Semaphore>(2);
  const auto outliving = semaphore->try_acquire();
  auto held = semaphore->try_acquire();
  Started woken(loop, semaphore->acquire());
  Started waiting(loop, semaphore->acquire());
  Step<Semaphore::Permit> unstarted = semaphore->acquire();
  held.reset();
  semaphore.reset();
  EXPECT_EQ(woken.failure(), Code::unavailable);
  EXPECT_EQ(waiting.failure(), Code::unavailable);
  EXPECT_EQ(Started(loop, std::move(unstarted)).failure(), Code::unavailable);
}

TEST_F(Semaphores, AMutexKeepsOthersOutAcrossAWait) {
  Mutex mutex;
  std::string trace;
  const auto visit = [&](char name) -> Step<> {
    const Mutex::Guard guard = co_await mutex.lock();
    trace += name;
    co_await yield();
    EXPECT_FALSE(mutex.try_lock());
    trace += name;
  };
  run(all(visit('a'), visit('b'), visit('c')));
  EXPECT_EQ(trace, "aabbcc");
}

TEST_F(Semaphores, KeepTheirCountUnderRandomCancellation) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::size_t count = 1 + (seed % 4);
    Semaphore semaphore(count);
    const auto inside = std::make_shared<int>();
    int served = 0;
    const auto use = [&]() -> Step<> {
      const Semaphore::Permit permit = co_await semaphore.acquire();
      const std::shared_ptr<int> presence(inside.get(), [inside](int*) {});
      EXPECT_LE(inside.use_count() - 1, static_cast<long>(count));
      ++served;
      co_await yield();
    };
    Crowd users;
    for (int round = 0; round < 300; ++round) {
      users.push_back(launch(loop, use()));
      disturb(loop, users, random);
    }
    turn_until([&] { return have_finished(users); });
    EXPECT_EQ(semaphore.available(), count);
    EXPECT_GT(served, 0);
  }
}

}  // namespace
}  // namespace gyre::testing
