#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>
#include <map>

#include "node/slot_table.hpp"
#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Supervision : public NodeTest {
 protected:
  static std::string hits_on(unsigned worker) {
    int key = 0;
    while (node::SlotTable::dealt_to(2).owner_of(slot_of(std::to_string(key))) != worker) {
      ++key;
    }
    return fmt::format("/hits/{}", key);
  }

  /// Opens connections until the master has passed one to a worker that is not reading.
  std::deque<Client> connect_until_one_is_stuck_on(unsigned index) {
    std::deque<Client> clients;
    wait_until([&] {
      clients.emplace_back(connect()).send(request("GET", "/plaintext"));
      return status().workers[index].connections > 0;
    });
    return clients;
  }

  std::string faulty = "modules=" + built("tests/faulty.so");
};

TEST_F(Supervision, ConnectionsGoToTheLeastLoadedWorker) {
  start({"workers=3"});
  std::map<std::string, std::deque<Client>> held;
  const auto open = [&](int count) {
    for (; count > 0; --count) {
      Client client = connect();
      const std::string worker = client.get("/worker").body;
      held[worker].push_back(std::move(client));
    }
  };
  open(30);
  ASSERT_EQ(held.size(), 3U);
  held[std::to_string(worker_pid(1))].clear();
  wait_until([&] { return status().workers[1].connections == 0; });
  open(10);
  for (const auto& [worker, clients] : held) {
    EXPECT_NEAR(static_cast<double>(clients.size()), 10, 2) << worker;
  }
}

TEST_F(Supervision, ABurstOfConnectionsLeavesNoDescriptorBehind) {
  for (const std::string accept : {"master", "reuseport"}) {
    start({"accept=" + accept});
    const std::array processes{master->pid(), worker_pid(0), worker_pid(1)};
    // Only sockets count, since the workers open their store in their own time.
    const auto total = [&] {
      int sockets = 0;
      for (const pid_t process : processes) {
        for (const auto& entry :
             std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process))) {
          std::error_code gone;
          sockets += entry.is_socket(gone) ? 1 : 0;
        }
      }
      return sockets;
    };
    // The link between the workers may still be on its way to them.
    Client first = connect();
    for (int key = 0; key < 16; ++key) {
      first.ask("POST", fmt::format("/hits/{}", key));
    }
    const int before = total();
    EXPECT_GT(before, 4);
    std::deque<Client> clients;
    pause_process(master->pid());
    while (clients.size() < 600) {
      clients.emplace_back(connect()).send(request("GET", "/worker"));
    }
    master->signal(SIGCONT);
    std::set<std::string> workers;
    for (Client& client : clients) {
      workers.insert(client.read_reply().body);
    }
    EXPECT_THAT(workers, ::testing::UnorderedElementsAre(std::to_string(processes[1]),
                                                         std::to_string(processes[2])));
    clients.clear();
    wait_until([&] { return total() <= before; });
    gyre("stop");
    EXPECT_EQ(master->wait(), 0);
  }
}

TEST_F(Supervision, AKilledWorkerTakesOnlyItsOwnConnectionsAndSessions) {
  start();
  const pid_t victim = worker_pid(1);
  Client survivor = connect_to_worker(worker_pid(0));
  Client bystander = connect_to_worker(worker_pid(0));
  Client doomed = connect_to_worker(victim);
  EXPECT_EQ(doomed.ask("POST", hits_on(0)).body, R"({"hits":1})");
  EXPECT_EQ(survivor.ask("POST", hits_on(1)).body, R"({"hits":1})");

  pause_process(victim);
  survivor.send(request("POST", hits_on(1)));
  EXPECT_EQ(bystander.ask("POST", hits_on(0)).body, R"({"hits":2})");
  kill(victim, SIGKILL);
  const Reply lost = survivor.read_reply();
  EXPECT_EQ(lost.status, 502);
  EXPECT_THAT(lost.body, HasSubstr("outcome_unknown"));
  EXPECT_EQ(doomed.read_to_end(), "");

  wait_for_replacement(1, victim);
  EXPECT_EQ(survivor.ask("POST", hits_on(1)).body, R"({"hits":1})");
  EXPECT_EQ(connect_to_worker(worker_pid(1)).ask("POST", hits_on(0)).body, R"({"hits":3})");
  EXPECT_EQ(status().workers[1].restarts, 1U);
  wait_for_log("killed by signal 9");
}

TEST_F(Supervision, AReplacementIsUntouchedByChangesToTheFiles) {
  const std::string module = folder.write("m.so", read_file(built("bench/service.so")));
  start({"modules=" + module, "workers=1"});
  folder.write("m.so", "ruined");
  folder.write("gyre.toml", "ruined");
  EXPECT_EQ(get("/version").body, "1");
  const pid_t first = worker_pid(0);
  kill(first, SIGKILL);
  wait_for_replacement(0, first);
  EXPECT_EQ(get("/version").body, "1");
}

TEST_F(Supervision, AHungWorkerIsReplacedAndABusyOneIsNot) {
  start({"workers=1", "hang_timeout=2s"});
  const pid_t first = worker_pid(0);
  EXPECT_EQ(get("/spin?ms=100").body, "ok");
  EXPECT_EQ(get("/sleep?ms=2800").body, "ok");
  EXPECT_EQ(get("/spin?ms=60000").status, 0);
  wait_for_replacement(0, first);
  EXPECT_EQ(get("/plaintext").status, 200);
  wait_for_log("hang_timeout");
}

TEST_F(Supervision, ACrashLoopBacksOffWhileTheOthersServeItsPort) {
  start({faulty, "accept=reuseport", "settings.fault.kind=crash",
         "settings.fault.when=" + folder.path("broken")});
  folder.write("broken", "");
  const pid_t first = worker_pid(1);
  kill(first, SIGKILL);
  wait_until([&] { return status().workers[1].restarts > 0; });
  for (int count = 0; count < 20; ++count) {
    EXPECT_EQ(get("/index").body, "0");
  }
  wait_for_log(R"("restart_in":"400ms")");
  EXPECT_LT(status().workers[1].restarts, 12U);
  std::filesystem::remove(folder.path("broken"));
  wait_for_replacement(1, first);
}

TEST_F(Supervision, AConnectionOnItsWayToAWorkerThatDiesIsClosed) {
  start();
  const std::size_t before = count_descriptors(master->pid());
  const pid_t victim = worker_pid(0);
  pause_process(victim);
  std::deque<Client> clients = connect_until_one_is_stuck_on(0);
  kill(victim, SIGKILL);
  for (Client& client : clients) {
    EXPECT_THAT(client.read_reply().status, ::testing::AnyOf(200, 0));
  }
  wait_for_replacement(0, victim);
  wait_until([&] { return count_descriptors(master->pid()) <= before; });
}

TEST_F(Supervision, NewConnectionsAvoidAWorkerThatHasStoppedReading) {
  start();
  const pid_t stuck = worker_pid(0);
  std::deque<Client> held;
  while (held.size() < 5) {
    held.push_back(connect_to_worker(worker_pid(1)));
  }
  wait_until([&] { return status().workers[0].connections == 0; });
  pause_process(stuck);
  std::deque<Client> clients = connect_until_one_is_stuck_on(0);
  held[0].get("/sleep?ms=200");
  for (int count = 0; count < 10; ++count) {
    EXPECT_EQ(held.emplace_back(connect()).get("/plaintext").status, 200);
  }
  kill(stuck, SIGCONT);
  for (Client& client : clients) {
    EXPECT_EQ(client.read_reply().status, 200);
  }
}

TEST_F(Supervision, AConnectionThatAWorkerCannotTakeIsClosed) {
  start({"workers=1"});
  const pid_t worker = worker_pid(0);
  Client held = connect_to_worker(worker);
  rlimit original{};
  prlimit(worker, RLIMIT_NOFILE, nullptr, &original);
  const rlimit none{.rlim_cur = 1, .rlim_max = original.rlim_max};
  prlimit(worker, RLIMIT_NOFILE, &none, nullptr);
  EXPECT_EQ(get("/plaintext").status, 0);
  EXPECT_EQ(held.get("/plaintext").status, 200);
  prlimit(worker, RLIMIT_NOFILE, &original, nullptr);
  EXPECT_EQ(get("/plaintext").status, 200);
  wait_for_log("ulimit -n");
}

}  // namespace
}  // namespace gyre::testing
