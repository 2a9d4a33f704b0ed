// Durable Sessions in real processes, which are killed, moved, traced and starved of disk.

#include <fmt/core.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <list>
#include <random>
#include <sstream>
#include <thread>

#include "support/node_test.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

/// Counts on a key of its own from a thread, through any outage, and checks each count.
class Tallier {
 public:
  Tallier(const net::Address& address, int key, bool has_idempotency_keys)
      : thread_([=, this] { count(address, key, has_idempotency_keys); }) {}
  ~Tallier() {
    is_over_ = true;
    thread_.join();
  }

  std::atomic<int> acknowledged = 0;

 private:
  void count(const net::Address& address, int key, bool has_idempotency_keys) {
    std::optional<Client> client;
    for (int in_doubt = 0; !is_over_;) {
      Reply reply;
      try {
        client = client ? std::move(client) : Client(address);
        reply = client->ask(
            "POST",
            fmt::format("/tally/{}{}", key,
                        has_idempotency_keys ? fmt::format("?once={}", acknowledged + 1) : ""));
        in_doubt += reply.status != 200 && !has_idempotency_keys ? 1 : 0;
      } catch (const std::exception&) {
        // Ignored: the node is down.
      }
      if (reply.status != 200) {
        client.reset();
        std::this_thread::sleep_for(2ms);
        continue;
      }
      const int hits = std::stoi(reply.body.substr(reply.body.find(':') + 1));
      EXPECT_GT(hits, acknowledged) << "an acknowledged write was lost";
      EXPECT_LE(hits, acknowledged + 1 + std::exchange(in_doubt, 0)) << "a write was applied twice";
      acknowledged = hits;
    }
  }

  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

class Durability : public NodeTest {
 protected:
  void add_talliers() {
    for (int key = 0; key < 8; ++key) {
      talliers.emplace_back(address, key, key % 2 == 0);
    }
  }
  void wait_for_progress() const {
    for (const Tallier& tallier : talliers) {
      wait_until(
          [&, before = tallier.acknowledged.load()] { return tallier.acknowledged > before; });
    }
  }
  void TearDown() override {
    talliers.clear();
    NodeTest::TearDown();
  }

  /// GYRE_KILL_ROUNDS in the environment asks for more.
  void kill_at_random(Settings settings) {
    const char* wanted = std::getenv("GYRE_KILL_ROUNDS");
    settings.push_back(fmt::format("listen={}", free_port()));
    start(settings);
    add_talliers();
    std::mt19937 random(3);
    for (int round = wanted != nullptr ? std::stoi(wanted) : 6; round > 0 && !HasFailure();
         --round) {
      wait_for_progress();
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
      const std::array workers{worker_pid(0), worker_pid(1)};
      // Two in a row at most, since more would make the master slow their restarts down.
      if (round % 3 != 0) {
        const unsigned victim = random() % 2;
        kill(workers.at(victim), SIGKILL);
        wait_for_replacement(victim, workers.at(victim));
        continue;
      }
      master->signal(SIGKILL);
      // The workers may also live on for a while, beside their heirs.
      for (const pid_t worker : random() % 2 == 0 ? std::span(workers) : std::span<const pid_t>()) {
        kill(worker, SIGKILL);
      }
      master->wait();
      // A killed process's ring keeps its listener for a moment.
      wait_until([&] { return !can_connect(); });
      start(settings);
    }
    wait_for_progress();
  }

  bool can_connect() const {
    try {
      return connect().descriptor() >= 0;
    } catch (const std::exception&) {
      return false;
    }
  }

  std::list<Tallier> talliers;
};

TEST_F(Durability, NothingIsLostOrDoubledByKillsOnSqlite) {
  kill_at_random({});
}

TEST_F(Durability, NothingIsLostOrDoubledByKillsOnPostgresql) {
  const SqlServer server(SqlServer::Kind::postgresql);
  kill_at_random({"durable.url=" + server.url("postgres")});
  talliers.clear();
  succeed("stop");
}

TEST_F(Durability, SessionsKeepCountThroughMovesAndSwapsAndABackupOpens) {
  start();
  add_talliers();
  wait_for_progress();
  succeed("reload", {"modules=" + built("bench/service.so")});
  Process scaling({built("bin/gyre"), "scale", "3", file});
  EXPECT_EQ(scaling.wait(), 0) << scaling.output();
  wait_for_progress();

  const int before = talliers.front().acknowledged;
  output_of({"sqlite3", folder.path("state/gyre-sessions.db"),
             fmt::format("VACUUM INTO '{}'", folder.path("backup.db"))});
  talliers.clear();
  succeed("stop");
  start({"durable.url=sqlite:" + folder.path("backup.db")});
  EXPECT_GE(std::stoi(get("/tally/0").body.substr(8)), before);
}

TEST_F(Durability, AFullDiskFailsTheCallAndLosesNothing) {
  start({"workers=1"});
  Client client = connect();
  EXPECT_EQ(client.ask("POST", "/tally/a").body, R"({"hits":1})");
  // A limit on the size of files stands in for a full disk, which only root could arrange.
  rlimit limit{std::filesystem::file_size(folder.path("state/gyre-sessions.db-wal")) + 20'000,
               RLIM_INFINITY};
  ASSERT_EQ(prlimit(worker_pid(0), RLIMIT_FSIZE, &limit, nullptr), 0);
  int acknowledged = 1;
  Reply reply;
  while ((reply = client.ask("POST", "/tally/a")).status == 200 && acknowledged < 100) {
    ++acknowledged;
  }
  EXPECT_EQ(reply.status, 503);
  wait_for_log("cannot store Tally");
  wait_for_log("File too large");
  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(worker_pid(0), RLIMIT_FSIZE, &limit, nullptr), 0);
  EXPECT_EQ(client.ask("POST", "/tally/a").body, fmt::format(R"({{"hits":{}}})", acknowledged + 1));
}

// On epoll, where a send is a system call of its own.
TEST_F(Durability, TheSyncComesBeforeTheReply) {
  start({"workers=1", "io=epoll"});
  Client client = connect();
  client.ask("POST", "/tally/a");
  Process tracer({"strace", "-f", "-y", "-s", "300", "-e", "trace=pwrite64,fsync,fdatasync,sendto",
                  "-p", std::to_string(worker_pid(0))});
  wait_until([&] { return tracer.output().contains("attached") || tracer.has_ended(); });
  if (tracer.has_ended()) {
    GTEST_SKIP() << tracer.output();
  }
  for (int count = 0; count < 5; ++count) {
    client.ask("POST", "/tally/a");
  }
  tracer.signal(SIGINT);
  tracer.wait();
  std::string order;
  std::istringstream lines(tracer.output());
  for (std::string line; std::getline(lines, line);) {
    const bool is_log = line.contains("gyre-sessions.db-wal");
    order += line.contains("sendto") && line.contains("hits") ? "R"
             : !is_log                                        ? ""
             : line.contains("sync(")                         ? "S"
                                                              : "w";
  }
  EXPECT_THAT(order, ::testing::MatchesRegex("(w+SR){5}"));
}

}  // namespace
}  // namespace gyre::testing
