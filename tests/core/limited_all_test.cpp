#include <ranges>

#include <gyre/coordination.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

using LimitedAll = LoopTest;

Step<int> tenfold(int number, [[maybe_unused]] std::shared_ptr<int> presence) {
  for (int turns = number % 4; turns > 0; --turns) {
    co_await yield();
  }
  co_return 10 * number;
}

TEST_F(LimitedAll, KeepsTheLimitOfStepsAliveAndTheResultsInOrder) {
  const auto alive = std::make_shared<int>();
  long most = 0;
  const auto make = [&](int number) {
    most = std::max(most, alive.use_count());
    return tenfold(number, alive);
  };
  EXPECT_THAT(run(all(std::views::iota(1, 8), make, 3)), ElementsAre(10, 20, 30, 40, 50, 60, 70));
  EXPECT_EQ(most, 3);
  EXPECT_THAT(run(all(std::vector<int>(), make, 3)), ElementsAre());
  EXPECT_THAT(error_of(all(std::vector{1}, make, 0)).message(), HasSubstr("at least 1"));
}

TEST_F(LimitedAll, LendsEachElementForAsLongAsItsStepRuns) {
  std::vector<std::string> words{"a", "b"};
  const auto exclaim = [](std::string& word) -> Step<> {
    co_await yield();
    word += '!';
  };
  run(all(words, exclaim, SIZE_MAX));
  EXPECT_THAT(words, ElementsAre("a!", "b!"));
}

TEST_F(LimitedAll, StartsNoMoreAfterAFailureOrCancellation) {
  int started = 0;
  const auto work = [&](int number) -> Step<> {
    ++started;
    if (number == 1) {
      throw Error(Code::conflict, "no");
    }
    co_await sleep(forever);
  };
  EXPECT_EQ(error_of(all(std::vector{0, 1, 2, 3}, work, 2)).code(), Code::conflict);
  EXPECT_EQ(started, 2);
  Started cancelled(loop, all(std::vector{4, 5, 6}, work, 2));
  turn_until([&] { return started == 4; });
  cancelled.cancel();
  EXPECT_EQ(cancelled.failure(), Code::cancelled);
  EXPECT_EQ(started, 4);
}

}  // namespace
}  // namespace gyre::testing
