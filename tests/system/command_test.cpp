#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include <thread>

#include "net/sockets.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Commands : public NodeTest {
 protected:
  /// What `gyre run` says, which has to be one line, and the same from `gyre check`.
  std::string refusal(const Settings& settings, bool is_also_checked = true) {
    const Finished run = gyre("run", settings);
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.output, ::testing::MatchesRegex("gyre: [^\n]*\n"));
    if (is_also_checked) {
      const Finished check = gyre("check", settings);
      EXPECT_EQ(check.status, 1);
      EXPECT_EQ(check.output, run.output);
    }
    return run.output;
  }

  const std::string faulty = "modules=" + built("tests/faulty.so");
};

TEST_F(Commands, RunStatusAndStopWorkTogether) {
  EXPECT_EQ(gyre("status").status, 3);
  start();
  EXPECT_EQ(address.host(), "127.0.0.1");
  Process curl({"curl", "--silent", "--noproxy", "*", address.to_string() + "/json"});
  curl.wait();
  EXPECT_EQ(curl.output(), R"({"message":"Hello, World!"})");
  EXPECT_THAT(gyre("status").output, HasSubstr(std::to_string(worker_pid(1))));

  const pid_t worker = worker_pid(0);
  folder.write("gyre.toml", "mistake = { env = 'GYRE_TEST_UNSET' }");
  EXPECT_EQ(gyre("stop").output, "stopped\n");
  EXPECT_FALSE(is_alive(worker));
  EXPECT_EQ(master->wait(), 0);
  EXPECT_THAT(gyre("stop").output, HasSubstr("no service is running"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path("state/gyre.run")));
}

TEST_F(Commands, CheckListsWhatWouldBeServedEvenWhileItIs) {
  start();
  const Finished check = gyre("check", {"listen=" + address.to_string()});
  EXPECT_EQ(check.status, 0);
  EXPECT_THAT(check.output, HasSubstr("POST /hits/{key}"));
  EXPECT_THAT(check.output, HasSubstr("Counter"));
}

TEST_F(Commands, OnlyTheOwnerCanOpenTheControlSocket) {
  start({}, [] { umask(0); });
  using std::filesystem::perms;
  for (const char* name : {"state/gyre.run", "state/gyre.run/control.sock"}) {
    const perms mode = std::filesystem::status(folder.path(name)).permissions();
    EXPECT_EQ(mode & (perms::group_all | perms::others_all), perms::none) << name;
  }
}

TEST_F(Commands, SeveralModulesAndADeepStateFolderWork) {
  const Settings deep{"state_dir=" + folder.path(std::string(200, 'd'))};
  master.emplace(
      command("run", {deep[0], fmt::format("modules=['{}', '{}']", built("bench/service-next.so"),
                                           built("tests/faulty.so"))}));
  wait_for_log("serving");
  EXPECT_THAT(gyre("status", deep).output, HasSubstr("serving, master"));
}

TEST_F(Commands, WorkerCountFollowsCpuAffinity) {
  folder.write("gyre.toml", fmt::format("modules = ['{}']", built("bench/service.so")));
  start({"listen=0"}, [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  });
  EXPECT_EQ(status().workers.size(), 1U);
}

TEST_F(Commands, AMistakeInTheSettingsIsOneLine) {
  EXPECT_THAT(refusal({"workers=0"}), HasSubstr("--set workers: workers must be from 1"));
  EXPECT_THAT(refusal({"io=kqueue"}), ::testing::ContainsRegex("auto.*io_uring.*epoll"));
  EXPECT_THAT(refusal({"listen=:80"}), HasSubstr("0.0.0.0:8080"));
  EXPECT_THAT(refusal({"http.idle_timeout=5"}), HasSubstr("unit"));
  EXPECT_THAT(refusal({"htpp.idle_timeout=5s"}), HasSubstr(R"(did you mean "http"?)"));
  EXPECT_THAT(refusal({"modules=[]"}), HasSubstr("names no module"));
  EXPECT_THAT(refusal({"state_dir=" + file}, false), HasSubstr("set state_dir"));
  folder.write("gyre.toml", "\nworker = 2\n");
  EXPECT_THAT(refusal({}),
              HasSubstr(R"(gyre.toml:2: unknown key "worker"; did you mean "workers"?)"));
  std::filesystem::remove(file);
  EXPECT_THAT(refusal({}), HasSubstr("No such file"));
}

TEST_F(Commands, APortOrStateFolderInUseIsOneLine) {
  const Descriptor holder = net::open_listener(net::Address::parse("0"));
  const std::string listen = "listen=" + net::Address::local_of(holder.number()).to_string();
  EXPECT_THAT(refusal({listen}, false), HasSubstr("stop the program that holds the port"));
  start();
  EXPECT_THAT(refusal({}, false), HasSubstr("already running"));
  EXPECT_EQ(get("/plaintext").status, 200);
}

TEST_F(Commands, AStartWaitsForAPortThatIsAboutToBeLetGo) {
  Descriptor holder = net::open_listener(net::Address::parse("0"));
  const std::string listen = "listen=" + net::Address::local_of(holder.number()).to_string();
  const std::jthread letting_go([&holder] {
    std::this_thread::sleep_for(500ms);
    holder.reset();
  });
  start({listen});
  EXPECT_EQ(get("/plaintext").status, 200);
}

TEST_F(Commands, AFileThatIsNotAModuleIsOneLine) {
  std::string bytes = read_file(built("bench/service.so"));
  const auto with_module = [&](std::string_view content) {
    return refusal({"modules=" + folder.write("m.so", content)});
  };
  EXPECT_THAT(refusal({"modules=absent.so"}), HasSubstr("absent.so does not exist; build it"));
  EXPECT_THAT(with_module("int main() {}"), HasSubstr("not a shared library"));
  EXPECT_THAT(with_module(bytes.substr(0, bytes.size() / 2)), HasSubstr("cut short"));
  bytes[bytes.find("GYRE_ABI_") + 9] = 'x';
  EXPECT_THAT(with_module(bytes), HasSubstr("another version of Gyre; rebuild it"));
  EXPECT_THAT(refusal({"modules=" + built("tests/low_memory.so")}),
              HasSubstr("define void gyre_module"));
}

TEST_F(Commands, AModuleThatCannotLoadIsOneLine) {
  EXPECT_THAT(refusal({"modules=" + built("tests/unlisted.so")}),
              HasSubstr("add &Door::open to app.session<Door>"));
  EXPECT_THAT(refusal({faulty, "settings.fault.kind=throw"}), HasSubstr("no licence file"));
  EXPECT_THAT(refusal({faulty, "settings.fault.kind=crash"}, false),
              HasSubstr("killed by signal 6"));
  EXPECT_THAT(
      refusal({faulty, "settings.fault.kind=hang", "start_timeout=200ms", "hang_timeout=200ms"},
              false),
      HasSubstr("raise start_timeout"));
}

TEST_F(Commands, ALogThatNobodyReadsDoesNotStopTheService) {
  const std::string pipe = folder.path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRUSR | S_IWUSR), 0);
  start({faulty}, [&] { dup2(open(pipe.c_str(), O_RDWR), STDERR_FILENO); });
  Client client = connect();
  for (int count = 0; count < 300; ++count) {
    ASSERT_EQ(client.get("/log").status, 204);
  }
}

}  // namespace
}  // namespace gyre::testing
