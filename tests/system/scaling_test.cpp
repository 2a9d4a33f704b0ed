#include <fmt/core.h>

#include <csignal>
#include <random>
#include <thread>

#include <gyre/net.hpp>

#include "app/slot.hpp"
#include "support/node_test.hpp"
#include "support/traffic.hpp"

namespace gyre::testing {
namespace {

class Scaling : public NodeTest {
 protected:
  std::vector<std::string> scale_command(unsigned count) const {
    return {built("bin/gyre"), "scale", std::to_string(count), file};
  }

  void scale_to(unsigned count) const {
    Process scale(scale_command(count));
    ASSERT_EQ(scale.wait(), 0) << scale.output();
    const auto workers = status().workers;
    ASSERT_EQ(workers.size(), count);
    for (const auto& worker : workers) {
      EXPECT_NEAR(worker.slots, static_cast<double>(slot_count) / count, 64);
    }
  }
};

TEST_F(Scaling, LosesNoConnectionOrCount) {
  start();
  const Traffic traffic(address);
  for (const unsigned count : {6U, 1U, 2U}) {
    scale_to(count);
    traffic.wait_for_round();
  }
  expect_one_owner_for_each_key();
}

TEST_F(Scaling, LosesNothingOfAMoveThatReachesANewWorkerInManyPieces) {
  start({"http.max_request_line=16KiB"});
  // These fill the buckets that each worker gives away first, so that a move has several pieces.
  std::vector<std::string> paths;
  for (unsigned number = 0; paths.size() < (is_sanitized ? 200 : 4000); ++number) {
    const std::string key = std::string(8000, 'k') + std::to_string(number);
    if (bucket_of(slot_of(key)) % 512 < 24) {
      paths.push_back("/hits/" + key);
    }
  }
  Client client = connect();
  for (const std::string& path : paths) {
    ASSERT_EQ(client.ask("POST", path).body, R"({"hits":1})");
  }
  {
    // A call that ends in a bucket which has moved makes its worker close its spare links.
    const auto call = [](const std::stop_token& stop, Client caller) {
      for (std::size_t index = 0; !stop.stop_requested(); index += 64) {
        std::string batch;
        for (std::size_t each = index; each < index + 64; ++each) {
          batch += request("GET", fmt::format("/hits/{}", each));
        }
        caller.send(batch);
        for (int reply = 0; reply < 64; ++reply) {
          caller.read_reply();
        }
      }
    };
    std::vector<std::jthread> callers;
    for (const unsigned worker : {0, 0, 1, 1}) {
      callers.emplace_back(call, connect_to_worker(worker_pid(worker)));
    }
    scale_to(8);
  }
  const auto is_kept = [&](const std::string& path) {
    return client.get(path).body == R"({"hits":1})";
  };
  EXPECT_EQ(std::ranges::count_if(paths, is_kept), paths.size());
}

TEST_F(Scaling, LeavesNoDatagramSocketWithoutAReader) {
  start({"modules=" + built("tests/protocols.so"), "listener.raw.listen=0",
         "listener.udp={listen='0', udp=true}"});
  const auto server = net::Address::parse(status().listeners.at(2).address);
  Loop loop({.io = io()});
  for (const unsigned count : {4U, 1U}) {
    scale_to(count);
    for (int sender = 0; sender < 30; ++sender) {
      net::Udp udp("0");
      udp.post(server, "");
      EXPECT_LT(std::stoul(run(loop, timeout(patience, udp.receive())).bytes), count);
    }
  }
}

TEST_F(Scaling, RefusesAnImpossibleCount) {
  start();
  for (const unsigned count : {0U, 1025U}) {
    Process scale(scale_command(count));
    EXPECT_EQ(scale.wait(), 1);
    EXPECT_THAT(scale.output(), HasSubstr("from 1 to 1024 workers"));
  }
}

TEST_F(Scaling, LeavesOneOwnerWhicheverWorkerDiesMeanwhile) {
  start({"workers=3"});
  std::mt19937 random(4);
  for (unsigned round = 0; round < 6; ++round) {
    expect_one_owner_for_each_key();
    // Slots go from worker 2 to the others. A paused victim holds a move at its own stage.
    const pid_t victim = worker_pid(round % 3);
    if (round < 3) {
      pause_process(victim);
    }
    Process scale(scale_command(2));
    std::this_thread::sleep_for(round < 3 ? 300ms : Duration(random() % 100));
    kill(victim, SIGKILL);
    scale.wait();
    wait_until([&] {
      return std::ranges::all_of(status().workers, [&](const auto& worker) {
        return worker.pid != victim && worker.state == node::Child::State::serving;
      });
    });
    expect_one_owner_for_each_key();
    scale_to(3);
  }
}

TEST_F(Scaling, ATimerWhoseMethodAMoveCancelsFiresAgain) {
  start({"modules=" + built("tests/accounts1.so")});
  get("/job");
  wait_until([&] { return get("/ticks").body == "1"; });
  succeed("upgrade");
  wait_until([&] { return get("/ticks").body == "2"; });
}

TEST_F(Scaling, FinishesAnUpgradeThatBrokeOff) {
  start({"modules=" + built("tests/faulty.so"), "settings.fault.kind=throw",
         "settings.fault.from_worker=1", "settings.fault.when=" + folder.path("trigger")});
  folder.write("trigger", "");
  EXPECT_THAT(gyre("upgrade").output, HasSubstr("not every worker"));
  std::filesystem::remove(folder.path("trigger"));
  scale_to(2);
  wait_until([&] {
    return std::ranges::all_of(status().workers,
                               [](const auto& each) { return each.version == 2; });
  });
}

TEST_F(Scaling, AnUpgradeReplacesEveryProcessImageAndLosesNothing) {
  start();
  const Traffic traffic(address);
  // Beside the original, where it finds the library.
  const std::string copy = built(fmt::format("bin/gyre-{}", master->pid()));
  std::filesystem::copy_file(built("bin/gyre"), copy);
  Process upgrade({copy, "upgrade", file});
  EXPECT_EQ(upgrade.wait(), 0) << upgrade.output();
  EXPECT_EQ(status().workers.size(), 2U);
  for (const pid_t process : {master->pid(), worker_pid(0), worker_pid(1)}) {
    EXPECT_EQ(std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process)), copy);
  }
  std::filesystem::remove(copy);
  traffic.wait_for_round();
  succeed("reload", {"modules=" + built("bench/service-next.so")});
  EXPECT_EQ(get("/version").body, "2");
  traffic.wait_for_round();
}

}  // namespace
}  // namespace gyre::testing
