#include <atomic>
#include <thread>

#include <gyre/coordination.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

using Promises = LoopTest;

TEST_F(Promises, AreCompletedOnceByWhicheverThreadIsFirst) {
  Promise<std::unique_ptr<int>> promise(loop);
  std::atomic<int> winners = 0;
  const auto race = [&winners, completer = promise.completer()] {
    winners += completer.complete(std::make_unique<int>(7)) ? 1 : 0;
  };
  {
    const std::array threads{std::jthread(race), std::jthread(race), std::jthread(race)};
    EXPECT_EQ(*run(promise.wait()), 7);
  }
  EXPECT_EQ(winners, 1);
  EXPECT_THAT(error_of(promise.wait()).message(), HasSubstr("once"));
}

TEST_F(Promises, CarryAFailure) {
  Promise<> promise(loop);
  EXPECT_TRUE(promise.completer().fail(Error(Code::conflict, "taken")));
  EXPECT_FALSE(promise.completer().complete());
  EXPECT_EQ(error_of(promise.wait()).code(), Code::conflict);
  EXPECT_THAT(error_from([&] { promise.completer(); }).message(), HasSubstr("before waiting"));
}

TEST_F(Promises, FailWhenTheLastCompleterIsDropped) {
  Promise<int> promise(loop);
  std::vector completers(2, promise.completer());
  Started waiter(loop, promise.wait());
  completers.pop_back();
  turn();
  EXPECT_FALSE(waiter.has_finished());
  std::jthread([&] { completers.clear(); }).join();
  EXPECT_THAT(error_from([&] { waiter.result(); }).message(), HasSubstr("dropped"));
}

TEST_F(Promises, KeepTheResultAfterACancelledWait) {
  Promise<int> promise(loop);
  const auto completer = promise.completer();
  EXPECT_EQ(error_of(timeout(1ms, promise.wait())).code(), Code::deadline_exceeded);
  completer.complete(3);
  EXPECT_EQ(run(promise.wait()), 3);
}

TEST_F(Promises, MayBeDestroyedWithAWaiter) {
  std::optional<Promise<int>> promise(loop);
  const auto completer = promise->completer();
  Started waiter(loop, promise->wait());
  promise.reset();
  completer.complete(3);
  EXPECT_EQ(waiter.result(), 3);
}

TEST_F(Promises, MayBeCompletedAfterTheWaiterAndTheLoopHaveGone) {
  std::optional<Promise<std::string>::Completer> completer;
  {
    Loop brief({.io = io()});
    Promise<std::string> promise(brief);
    completer = promise.completer();
    const Started waiter(brief, promise.wait());
  }
  EXPECT_TRUE(completer->complete(std::string(100, 'x')));
}

}  // namespace
}  // namespace gyre::testing
