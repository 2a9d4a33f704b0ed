#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include <gyre/blocking.hpp>
#include <gyre/core/combine.hpp>

#include "support/started.hpp"
#include "support/temporary_folder.hpp"

namespace gyre::testing {
namespace {

bool has_children() {
  siginfo_t report{};
  return waitid(P_ALL, 0, &report, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// An orphan may stay a zombie where the container's first process does not reap.
bool is_running(int id) {
  const std::string status = read_file("/proc/" + std::to_string(id) + "/status");
  return !status.empty() && !status.contains("(zombie)");
}

Command script(std::string text) {
  return {.program = "sh", .arguments = {"-c", std::move(text)}, .output = Stdio::pipe};
}

class Processes : public LoopTest {
 protected:
  void TearDown() override {
    turn_until([&] { return loop.offloaded_count() == 0 && !has_children(); });
  }

  std::string output_of(Command command) { return run(run_process(std::move(command))).output; }

  const Command sleeper{.program = "sleep", .arguments = {"1000"}, .output = Stdio::pipe};
  const Command with_grandchild = script("sleep 1000 & echo $!; wait");
};

TEST_F(Processes, GiveTheirStatusAndBothOutputs) {
  const ProcessResult result = run(run_process(script("echo out; echo error >&2; exit 3")));
  EXPECT_EQ(result.status, ExitStatus{.code = 3});
  EXPECT_EQ(result.output, "out\n");
  EXPECT_EQ(result.errors, "error\n");
}

TEST_F(Processes, GetTheirArgumentsUntouchedByAnyShell) {
  EXPECT_EQ(output_of({"printf", {"%s|", "a b", "$HOME; *", ""}}), "a b|$HOME; *||");
  const TemporaryFolder folder;
  const std::string text = folder.write("text", "echo ran");
  ASSERT_EQ(chmod(text.c_str(), 0700), 0);
  EXPECT_THAT(error_of(run_process({text})).message(), HasSubstr("Exec format error"));
}

TEST_F(Processes, GetTheirEnvironmentAndFolder) {
  EXPECT_EQ(output_of({.program = "env", .environment = {"A=1"}, .inherits_environment = false}),
            "A=1\n");
  EXPECT_THAT(output_of({"printenv", {"PATH"}}), HasSubstr("bin"));
  EXPECT_EQ(output_of({"printenv", {"PATH"}, {"PATH=/other"}}), "/other\n");
  EXPECT_EQ(output_of({.program = "pwd", .folder = "/"}), "/\n");
}

TEST_F(Processes, ThatCannotStartSayWhy) {
  EXPECT_EQ(error_of(Process::start({"/absent/program"})).message(),
            "cannot start \"/absent/program\": No such file or directory");
  EXPECT_THAT(error_of(run_process({.program = "pwd", .folder = "/absent"})).message(),
              HasSubstr("/absent"));
  EXPECT_THAT(error_of(run_process({"echo", {std::string("a\0b", 3)}})).message(),
              HasSubstr("NUL"));
  EXPECT_THAT(error_of(run_process({"env", {}, {"A"}})).message(), HasSubstr("NAME=value"));
}

TEST_F(Processes, StartWithCleanSignalsAndNoStrayDescriptors) {
  const Descriptor stray(open("/dev/null", O_RDONLY));
  EXPECT_EQ(output_of({"grep", {"-E", "^Sig(Blk|Ign)", "/proc/self/status"}}),
            "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  EXPECT_EQ(output_of(script("ls /proc/$$/fd; true")), "0\n1\n2\n");
}

TEST_F(Processes, TalkThroughPipes) {
  Process cat =
      run(Process::start({.program = "cat", .input = Stdio::pipe, .output = Stdio::pipe}));
  Started impatient(loop, cat.output().read());
  impatient.cancel();
  EXPECT_TRUE(run(cat.input().write("one")));
  EXPECT_EQ(impatient.failure(), Code::cancelled);
  EXPECT_EQ(run(cat.output().read()), "one");
  cat.input().close();
  EXPECT_FALSE(run(cat.input().write("two")));
  EXPECT_EQ(run(cat.output().read()), "");
  EXPECT_TRUE(run(cat.wait()).succeeded());
  EXPECT_TRUE(run(cat.wait()).succeeded());
  EXPECT_THAT(error_of(cat.errors().read()).message(), HasSubstr("Stdio::pipe"));
}

TEST_F(Processes, ReadNothingFromANullInput) {
  Process cat = run(Process::start({.program = "cat", .output = Stdio::pipe}));
  EXPECT_EQ(run(cat.output().read_to_end(10)), "");
}

TEST_F(Processes, DoNotDeadlockOnLargeInputAndOutput) {
  const std::string input(3'000'000, 'i');
  const ProcessResult result = run(run_process({"tee", {"/dev/stderr"}}, {.input = input}));
  EXPECT_TRUE(result.output == input && result.errors == input);
}

TEST_F(Processes, AreKilledWhenTheirOutputPassesTheLimit) {
  const Error error = error_of(run_process({"yes"}, {.output_limit = 1000}));
  EXPECT_EQ(error.message(), "running \"yes\": the output is over the limit of 1000 bytes");
  EXPECT_FALSE(is_client_fault(error.code()));
}

TEST_F(Processes, ThatHaveExitedRaiseNoSigpipe) {
  Process process = run(Process::start({.program = "true", .input = Stdio::pipe}));
  run(process.wait());
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  EXPECT_FALSE(run(process.input().write("late")));
  EXPECT_TRUE(
      run(run_process({"true"}, {.input = std::string(1'000'000, 'i')})).status.succeeded());
  std::signal(SIGPIPE, before);
}

TEST_F(Processes, ReportTheSignalThatEndedThem) {
  Process process = run(Process::start(sleeper));
  process.kill(SIGTERM);
  EXPECT_EQ(run(process.wait()), (ExitStatus{.code = -1, .signal = SIGTERM}));
  process.kill();
}

TEST_F(Processes, DieWithTheirGroupWhenAWaitIsCancelled) {
  Process process = run(Process::start(with_grandchild));
  const int grandchild = std::stoi(run(process.output().read()));
  EXPECT_EQ(error_of(timeout(1ms, process.wait())).code(), Code::deadline_exceeded);
  EXPECT_EQ(run(process.wait()).signal, SIGKILL);
  turn_until([&] { return !is_running(grandchild); });
}

TEST_F(Processes, DieWithTheirGroupWhenDestroyedAndEndTheirWaiters) {
  std::optional<Process> process = run(Process::start(with_grandchild));
  const int grandchild = std::stoi(run(process->output().read()));
  Started reader(loop, process->output().read());
  Started waiter(loop, process->wait());
  process.reset();
  EXPECT_EQ(reader.result(), "");
  EXPECT_EQ(waiter.result().signal, SIGKILL);
  turn_until([&] { return !is_running(grandchild); });
}

TEST_F(Processes, ThatStartForACallerWhoHasGoneAreKilled) {
  const auto caller = launch(loop, Process::start(sleeper));
  wait_until(has_children);
}

TEST_F(Processes, LeaveNoZombieBehindALoop) {
  {
    Loop brief({.io = io()});
    gyre::run(brief, Process::start(sleeper));
  }
  EXPECT_FALSE(has_children());
}

}  // namespace
}  // namespace gyre::testing
