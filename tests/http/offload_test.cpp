#include <atomic>
#include <filesystem>
#include <set>

#include <gyre/blocking.hpp>

#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

struct Progress {
  std::atomic<bool> has_started = false;
  std::atomic<bool> may_finish = false;
  std::atomic<bool> job_saw_cancellation = false;
  Code handler_stopped_by = Code::ok;
};
std::optional<Progress> progress;

std::string work_slowly() {
  progress->has_started = true;
  wait_until([] { return progress->may_finish.load(); });
  progress->job_saw_cancellation = offload_cancelled();
  return "for the first client";
}

// It replies even when it has been cancelled.
Step<std::string> answer_slowly() {
  try {
    co_return co_await offload(work_slowly);
  } catch (const Error& error) {
    progress->handler_stopped_by = error.code();
  }
  co_return "also for the first client";
}

void slow_module(App& app) {
  progress.emplace();
  app.cmd("GET /slow", answer_slowly);
  app.cmd("GET /hello", [] { return "Hello"; });
}

std::set<std::string> socket_numbers() {
  std::set<std::string> numbers;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (entry.is_socket()) {
      numbers.insert(entry.path().filename());
    }
  }
  return numbers;
}

using Offloading = ServiceTest;

TEST_F(Offloading, OtherRequestsAreServedWhileAJobRuns) {
  start(slow_module);
  Client client = connect();
  client.send(request("GET", "/slow"));
  turn_until([] { return progress->has_started.load(); });
  EXPECT_EQ(get("/hello").body, "Hello");
  progress->may_finish = true;
  EXPECT_EQ(client.read_reply().body, "for the first client");
}

TEST_F(Offloading, AReplyForAClientThatHasGoneNeverReachesTheNextOnItsDescriptor) {
  start(slow_module);
  const auto idle_numbers = socket_numbers();
  Client first = connect();
  first.send(request("GET", "/slow"));
  turn_until([] { return progress->has_started.load(); });
  const auto first_numbers = socket_numbers();
  first.reset();
  turn_until(
      [&] { return progress->handler_stopped_by != Code::ok && socket_numbers() == idle_numbers; });
  EXPECT_EQ(progress->handler_stopped_by, Code::cancelled);

  Client second = connect();
  turn_until([&] { return connection_count() == 1; });
  EXPECT_EQ(socket_numbers(), first_numbers);
  progress->may_finish = true;
  turn_until([&] { return loop.offloaded_count() == 0; });
  EXPECT_TRUE(progress->job_saw_cancellation);
  EXPECT_EQ(second.get("/hello").body, "Hello");
  second.end_output();
  EXPECT_EQ(second.read_to_end(), "");
}

}  // namespace
}  // namespace gyre::testing
