#include <fmt/core.h>

#include <csignal>
#include <deque>

#include "support/node_test.hpp"
#include "support/traffic.hpp"

namespace gyre::testing {
namespace {

class Swap : public NodeTest {
 protected:
  void start_with(const std::string& name, Settings settings = {}) {
    install(name);
    settings.push_back("modules=" + folder.path("live.so"));
    start(settings);
  }

  /// Overwrites the module in place.
  void install(const std::string& name) const { folder.write("live.so", read_file(built(name))); }

  std::string swap_to(const std::string& name, const Settings& settings = {}) const {
    install(name);
    return succeed("reload", settings);
  }

  void expect_refusal(const std::string& reason, const Settings& settings = {}) const {
    const Finished refused = gyre("reload", settings);
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.output, HasSubstr(reason));
    EXPECT_EQ(status().version, 1U);
  }

  void wait_until_workers_have(std::uint64_t versions) const {
    wait_until([&] {
      return std::ranges::all_of(status().workers, [&](const auto& worker) {
        return worker.loaded_versions == versions && worker.version == status().version;
      });
    });
  }

  std::size_t count_mappings_of_modules() const {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", worker_pid(0)));
    std::size_t count = 0;
    for (std::size_t at = 0; (at = maps.find("gyre.run/", at)) != std::string::npos; ++at) {
      ++count;
    }
    return count;
  }
};

TEST_F(Swap, LosesNoConnectionOrCountAndUnmapsTheOldCode) {
  start_with("bench/service.so");
  const std::size_t mappings = count_mappings_of_modules();
  ASSERT_GT(mappings, 0U);
  std::deque<Client> held;
  while (held.size() < 100) {
    held.emplace_back(connect());
  }
  const Traffic traffic(address);
  for (int round = 0; round < 20; ++round) {
    const bool is_next = round % 2 == 0;
    EXPECT_THAT(swap_to(is_next ? "bench/service-next.so" : "bench/service.so"),
                HasSubstr("new code"));
    EXPECT_EQ(get("/version").body, is_next ? "2" : "1");
  }
  traffic.wait_for_round();
  for (Client& client : held) {
    EXPECT_EQ(client.get("/version").body, "1");
  }
  wait_until_workers_have(1);
  EXPECT_EQ(count_mappings_of_modules(), mappings);
  EXPECT_EQ(status().workers[0].restarts + status().workers[1].restarts, 0U);
}

TEST_F(Swap, LetsARequestFinishOnTheOldCode) {
  start_with("tests/edition1.so", {"workers=1"});
  Client slow = connect();
  slow.send(request("GET", "/version") + request("GET", "/slow?span=2s"));
  EXPECT_EQ(slow.read_reply().body, "1");
  swap_to("tests/edition2.so");
  EXPECT_EQ(get("/version").body, "2");
  EXPECT_EQ(slow.read_reply().body, "1");
  EXPECT_EQ(slow.get("/version").body, "2");
  wait_until_workers_have(1);
}

TEST_F(Swap, GivesEachVersionFreshStaticsAndReportsOneThatStaysMapped) {
  start_with("tests/edition1.so", {"workers=1"});
  for (int round = 0; round < 6; ++round) {
    EXPECT_EQ(get("/statics").body, "1.");
    EXPECT_EQ(get("/statics").body, "2..");
    swap_to(fmt::format("tests/edition{}.so", 2 - (round % 2)));
    EXPECT_EQ(get("/version").body, std::to_string(2 - (round % 2)));
  }
  wait_for_log("an old module stays in memory");
}

TEST_F(Swap, CarriesStateAndTimersThroughEachChangeOfShape) {
  start_with("tests/accounts1.so");
  get("/open");
  const auto expect_state = [&](const std::string& state) {
    EXPECT_EQ(get("/describe").body, state);
    const int ticks = std::stoi(get("/ticks").body);
    wait_until([&] { return std::stoi(get("/ticks").body) > ticks; });
  };
  expect_state("5 nan");
  swap_to("tests/accounts2.so");
  expect_state("5 nan 2");
  succeed("rollback");
  expect_state("5 nan");
  swap_to("tests/accounts2.so");
  expect_state("5 nan 4");
  EXPECT_THAT(swap_to("tests/accounts3.so"), HasSubstr("changed Session: Account, version 2"));
  expect_state("500 nan 6");
  succeed("upgrade");
  expect_state("500 nan 8");
  install("tests/accounts2.so");
  EXPECT_THAT(gyre("reload").output, HasSubstr("has been at version 2"));
}

TEST_F(Swap, DropsTheStateOfARetiredSessionType) {
  start_with("bench/service.so");
  EXPECT_EQ(connect().ask("POST", "/hits/a").body, R"({"hits":1})");
  EXPECT_THAT(swap_to("tests/accounts1.so"), HasSubstr("removed Session: Counter"));
  wait_until_workers_have(1);
  swap_to("bench/service.so");
  EXPECT_EQ(get("/hits/a").body, R"({"hits":0})");
}

TEST_F(Swap, KeepsModulesCallingEachOther) {
  const std::string shop = built("tests/shop.so");
  start({fmt::format("modules=['{}', '{}']", shop, built("tests/quotes.so"))});
  EXPECT_EQ(get("/buy/2").body, "6");
  EXPECT_THAT(get("/buy/-1").body, HasSubstr("the quantity is negative"));
  expect_refusal("no module", {"modules=" + shop});
  succeed("reload");
  EXPECT_EQ(get("/buy/1").body, "9");
}

TEST_F(Swap, SaysWhatChangedAndWhatNeedsARestart) {
  start_with("bench/service.so");
  const std::string report = succeed("reload", {"http.max_body=4", "listen=1", "workers=3"});
  EXPECT_THAT(report, HasSubstr("changed setting: http.max_body"));
  EXPECT_THAT(report, HasSubstr("listen needs a restart"));
  EXPECT_THAT(report, HasSubstr("workers needs gyre scale"));
  EXPECT_THAT(report, Not(HasSubstr("new code")));
  EXPECT_EQ(connect().ask("POST", "/echo", "12345").status, 413);

  install("bench/service-next.so");
  master->signal(SIGHUP);
  wait_until([&] { return get("/version").body == "2"; });
}

TEST_F(Swap, RefusesABadModuleAndKeepsServing) {
  start_with("bench/service.so", {"start_timeout=3s"});
  const Traffic traffic(address);
  std::string whole = read_file(built("bench/service-next.so"));
  folder.write("live.so", whole.substr(0, whole.size() / 2));
  expect_refusal("is cut short");
  whole[whole.find("GYRE_ABI_") + 9] = 'x';
  folder.write("live.so", whole);
  expect_refusal("another version of Gyre");
  install("tests/low_memory.so");
  expect_refusal("gyre_module");
  install("tests/edition3.so");
  expect_refusal("the Session Counter changes hits");
  install("tests/protocols.so");
  expect_refusal("has no listener");
  install("tests/faulty.so");
  expect_refusal(R"(app.retire_session("Counter"))");
  expect_refusal("no licence file", {"settings.fault.kind=throw"});
  expect_refusal("killed by signal 6", {"settings.fault.kind=crash"});
  expect_refusal("start_timeout", {"settings.fault.kind=hang"});
  expect_refusal("no_such_key", {"no_such_key=1"});
  traffic.wait_for_round();
  EXPECT_EQ(get("/version").body, "1");
}

TEST_F(Swap, IsUndoneByRollbackWhateverIsOnDisk) {
  start_with("bench/service.so");
  EXPECT_THAT(gyre("rollback").output, HasSubstr("no earlier version"));
  const Traffic traffic(address);
  swap_to("bench/service-next.so");
  folder.write("live.so", "rubbish");
  succeed("rollback");
  EXPECT_EQ(get("/version").body, "1");
  traffic.wait_for_round();
}

TEST_F(Swap, IsUndoneUnaskedIfTheNewCodeCrashes) {
  start_with("tests/edition1.so");
  swap_to("tests/edition2.so");
  EXPECT_EQ(get("/crash").status, 0);
  wait_until([&] { return status().version == 3; });
  wait_until_workers_have(1);
  for (const unsigned index : {0U, 1U}) {
    EXPECT_EQ(connect_to_worker(worker_pid(index)).get("/version").body, "1");
  }
}

TEST_F(Swap, IsNotUndoneAcrossAnUpgradeOfASession) {
  start_with("tests/accounts2.so");
  swap_to("tests/accounts3.so");
  EXPECT_EQ(get("/crash").status, 0);
  wait_for_log("rollback failed");
  EXPECT_EQ(status().version, 2U);
}

TEST_F(Swap, LeavesOneVersionWhicheverWorkerDiesMeanwhile) {
  start_with("bench/service.so");
  // The swap waits at the paused worker. So a victim dies before, while or after it prepares.
  for (const unsigned paused : {0U, 1U}) {
    for (const unsigned victim : {0U, 1U}) {
      const std::array workers{worker_pid(0), worker_pid(1)};
      pause_process(workers.at(paused));
      Process reload(command("reload"));
      std::this_thread::sleep_for(400ms);
      kill(workers.at(victim), SIGKILL);
      kill(workers.at(paused), SIGCONT);
      reload.wait();
      wait_for_replacement(victim, workers.at(victim));
      wait_until_workers_have(1);
      expect_one_owner_for_each_key();
    }
  }
}

}  // namespace
}  // namespace gyre::testing
