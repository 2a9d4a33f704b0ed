// Stalls, crashes, `gyre inspect` and `gyre log`.

#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "support/stores.hpp"
#include "system/watched_test.hpp"

namespace gyre::testing {
namespace {

using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::StartsWith;

struct Incident {
  std::string cmd;
  std::string session;
  std::string trace_id;
  std::string line;
  std::vector<std::string> stack = {};
  std::string signal = "-";
  std::string module = "-";
  std::string build_id = "-";
  std::string modules_kept_in = "-";
};

class Incidents : public WatchedTest {
 protected:
  // The sanitizers' own report of a crash would fail the test.
  static void crash_plainly() {
    const rlimit none{};
    setrlimit(RLIMIT_CORE, &none);
    setenv("ASAN_OPTIONS", "handle_segv=0", 1);
  }
};

TEST_F(Incidents, AStallIsReportedWithItsLineWhileItLasts) {
  start({"workers=1"});
  Client client = connect();
  client.send(request("GET", "/spin?ms=3000"));
  const auto stall = logged<Incident>({"is stalled", "GET /spin"});
  EXPECT_EQ(client.try_read(), "");
  const std::string source = GYRE_SOURCE_FOLDER "/bench/service/service.cpp";
  EXPECT_THAT(stall.line, StartsWith(source + ":"));
  EXPECT_THAT(stall.stack, Contains(EndsWith(line_with("while (processor_time() < end)", source))));
  EXPECT_EQ(stall.trace_id.size(), 32U);
  EXPECT_THAT(succeed("inspect"), HasSubstr("worker 0"));
  EXPECT_EQ(client.read_reply().body, "ok");
}

TEST_F(Incidents, AStallInASystemCallIsReportedAndTheCallGoesOn) {
  start(watched({"workers=1"}));
  const TimePoint began = Clock::now();
  EXPECT_EQ(get("/nap?ms=600").body, "0");
  EXPECT_GE(Clock::now() - began, 600ms);
  EXPECT_EQ(logged<Incident>({"is stalled", "GET /nap"}).line, line_with("// naps"));
}

TEST_F(Incidents, NeitherAnIdleLoopNorAShortTurnIsAStall) {
  start(watched({"workers=1", "stall_after=3s"}));
  EXPECT_EQ(get("/nap?ms=300").body, "0");
  succeed("reload", {"stall_after=200ms"});
  EXPECT_EQ(get("/fail/done").status, 500);
  wait_for_log("Cmd failed");
  EXPECT_THAT(master->output(), Not(HasSubstr("GET /nap")));
  EXPECT_THAT(gyre("check", watched({"stall_after=1ms"})).output, HasSubstr("at least 5ms"));
}

TEST_F(Incidents, ACrashInASwappedInModuleIsReportedWithItsLineAndItsCopyIsKept) {
  start(watched(), crash_plainly);
  const std::string copy = folder.path("second.so");
  std::filesystem::copy_file(built("tests/watched.so"), copy);
  succeed("reload", {"modules=" + copy});
  connect().ask("GET", "/crash/a%0Ab", {},
                "traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00\r\n");

  const auto crash = logged<Incident>({"has crashed"});
  EXPECT_EQ(crash.signal, "SIGSEGV at the address 0x0");
  EXPECT_EQ(crash.line, line_with("// crashes"));
  EXPECT_THAT(crash.stack, Contains(HasSubstr("Loop::turn")));
  EXPECT_EQ(crash.cmd, "GET /crash/{key}");
  EXPECT_EQ(crash.session, R"(Session Desk["a\nb"].crash)");
  EXPECT_EQ(crash.trace_id, "0af7651916cd43dd8448eb211c80319c");
  EXPECT_EQ(crash.module, "second.so");
  EXPECT_THAT(output_of({"readelf", "--notes", copy}), EndsWith("Build ID: " + crash.build_id));
  wait_for_log("killed by signal 11");

  succeed("stop");
  std::vector<std::string> kept;
  for (const auto& entry : std::filesystem::directory_iterator(crash.modules_kept_in)) {
    kept.push_back(entry.path());
  }
  EXPECT_THAT(kept, Contains(EndsWith("-v2-0-second.so")));
}

TEST_F(Incidents, AStackOverflowAndACrashOnAnotherThreadAreReported) {
  start(watched({"workers=1", "stall_after=forever"}), crash_plainly);
  get("/overflow");
  EXPECT_THAT(logged<Incident>({"has crashed", "/overflow"}).stack, Contains(HasSubstr("descend")));
  get("/crash-offloaded");
  EXPECT_EQ(logged<Incident>({"has crashed", "/crash-offloaded"}).line, line_with("// crashes"));
  get("/overflow-offloaded");
  EXPECT_THAT(logged<Incident>({"has crashed", "/overflow-offloaded"}).stack,
              Contains(HasSubstr("descend")));
}

TEST_F(Incidents, ACallToNowhereIsReportedAtItsCallerAndAForkedChildsCrashIsNot) {
  start(watched({"workers=1"}), crash_plainly);
  EXPECT_EQ(get("/fork").status, 204);
  get("/call-nothing");
  EXPECT_EQ(logged<Incident>({"has crashed"}).line, line_with("calls nothing"));
}

TEST_F(Incidents, InspectKnowsAStepThatHasOutlivedItsMethod) {
  start(watched({"workers=1"}));
  get("/linger");
  const std::string text = succeed("inspect");
  EXPECT_THAT(text, HasSubstr(line_with("// dozes") + "\n      GET /linger\n"));
  get("/linger");
}

TEST_F(Incidents, InspectListsWhatEachStepWaitsForAcrossWorkers) {
  start(watched({"drain_timeout=10ms", "session.Desk.time_limit=1m"}));
  EXPECT_THAT(succeed("inspect"), HasSubstr("worker 1: no Step is waiting"));
  std::deque<Client> clients;
  for (int count = 0; count < 6; ++count) {
    clients.emplace_back(connect()).send(request("GET", "/doze/%1Bkey"));
  }
  std::map<std::string, node::WaitingSteps> by_wait;
  wait_until([&] {
    by_wait.clear();
    const std::string json = output_of({built("bin/gyre"), "inspect", file, "--json"});
    for (const auto& found : from_json<std::vector<node::Inspection>>(json)) {
      for (node::WaitingSteps steps : found.steps) {
        steps.count += by_wait[steps.waits_for].count;
        by_wait[steps.waits_for] = steps;
      }
    }
    return by_wait[R"(Session Desk["\u001bkey"].doze)"].count == 6 &&
           by_wait["gyre::sleep"].shortest_milliseconds >= 100;
  });
  ASSERT_EQ(by_wait.size(), 2U);
  EXPECT_THAT(by_wait.begin()->second.stack, ElementsAre(EndsWith(line_with("// calls"))));
  const node::WaitingSteps& method = by_wait["gyre::sleep"];
  EXPECT_THAT(method.stack, ElementsAre("Desk::doze at " + line_with("// dozes")));
  EXPECT_EQ(method.cmd, "GET /doze/{key}");
  EXPECT_EQ(method.session, by_wait.begin()->first);

  pause_process(worker_pid(1));
  const std::string text = succeed("inspect");
  kill(worker_pid(1), SIGCONT);
  EXPECT_THAT(text, ::testing::ContainsRegex("(has|have) waited [0-9]"));
  EXPECT_THAT(text, HasSubstr("worker 1 does not answer"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST_F(Incidents, TheLogLevelChangesLiveForReplacementsToo) {
  start(watched({"workers=1"}));
  const auto set_level = [&](const char* level) {
    return output_of({built("bin/gyre"), "log", level, file});
  };
  const std::string unseen = get("/log").body;
  EXPECT_THAT(set_level("DEBUG"), HasSubstr("the log level is debug"));
  wait_for_log(get("/log").body);
  const pid_t first = worker_pid(0);
  kill(first, SIGKILL);
  wait_for_replacement(0, first);
  wait_for_log(fmt::format(R"("trace_id":"{}")", get("/log").body));

  succeed("reload");
  const std::string after_swap = get("/log").body;
  get("/fail/last");
  wait_for_log("Cmd failed");
  EXPECT_THAT(master->output(), Not(::testing::ContainsRegex(unseen + "|" + after_swap)));
  EXPECT_THROW(set_level("loud"), std::exception);
}

}  // namespace
}  // namespace gyre::testing
