// The examples of docs/blocking.md and docs/coordination.md.

#include <algorithm>
#include <thread>

#include <gyre/blocking.hpp>
#include <gyre/coordination.hpp>

#include "support/loop_test.hpp"
#include "support/temporary_folder.hpp"

namespace {

std::vector<int> sorted(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  return numbers;
}

gyre::Step<int> median(std::vector<int> numbers) {
  numbers = co_await gyre::offload(sorted, std::move(numbers));
  co_return numbers[numbers.size() / 2];
}

gyre::Step<std::string> load_notes(std::string path) {
  try {
    co_return co_await gyre::read_file(std::move(path));
  } catch (const gyre::FileError& error) {
    if (!error.is_absent()) {
      throw;
    }
  }
  co_return "no notes yet";
}

gyre::Step<std::string> sort_lines(std::string text) {
  gyre::Command command{.program = "sort", .arguments = {"--unique"}};
  auto result = co_await gyre::run_process(std::move(command), {.input = std::move(text)});
  if (!result.status.succeeded()) {
    throw gyre::Error(gyre::Code::internal, "sort failed: " + result.errors);
  }
  co_return result.output;
}

gyre::Step<> produce(gyre::Channel<int>& numbers) {
  for (int number = 1; number <= 100; ++number) {
    co_await numbers.send(number);
  }
  numbers.close();
}

gyre::Step<int> add_up(gyre::Channel<int>& numbers) {
  int sum = 0;
  while (const std::optional<int> number = co_await numbers.receive()) {
    sum += *number;
  }
  co_return sum;
}

void look_up_price(const std::function<void(int)>& callback) {
  std::jthread(callback, 42).join();
}

gyre::Step<int> price() {
  gyre::Promise<int> promise;
  look_up_price([completer = promise.completer()](int cents) { completer.complete(cents); });
  co_return co_await promise.wait();
}

gyre::Step<std::vector<std::string>> load_all(std::vector<std::string> paths) {
  co_return co_await gyre::all(paths, load_notes, 4);
}

using Docs = gyre::testing::LoopTest;

TEST_F(Docs, TheExamplesOfBlockingWorkRun) {
  EXPECT_EQ(run(median({9, 1, 5})), 5);
  EXPECT_EQ(run(sort_lines("b\na\nb\n")), "a\nb\n");
}

TEST_F(Docs, TheExamplesOfCoordinationRun) {
  gyre::Channel<int> numbers(8);
  EXPECT_EQ(std::get<1>(run(all(produce(numbers), add_up(numbers)))), 5050);
  EXPECT_EQ(run(price()), 42);
  const gyre::testing::TemporaryFolder folder;
  EXPECT_THAT(run(load_all({folder.write("a", "notes"), folder.path("b")})),
              testing::ElementsAre("notes", "no notes yet"));
}

}  // namespace
