#include <fmt/core.h>

#include <csignal>
#include <deque>

#include "support/node_test.hpp"

namespace gyre::testing {
namespace {

class Stopping : public NodeTest {
 protected:
  /// Returns once the request is being served.
  static void begin(Client& client, std::string_view target) {
    client.send(request("GET", "/absent") + request("GET", target));
    ASSERT_EQ(client.read_reply().status, 404);
  }

  bool is_refused() const {
    try {
      connect();
      return false;
    } catch (const Error& error) {
      return error.message().contains("refused");
    }
  }

  void expect_drain(const std::string& accept, int signal) {
    start({"accept=" + accept});
    const std::array workers{worker_pid(0), worker_pid(1)};
    Client idle = connect();
    idle.get("/plaintext");
    Client running = connect();
    begin(running, "/sleep?ms=1000");

    master->signal(signal);
    EXPECT_EQ(idle.read_to_end(), "");
    wait_until([&] { return is_refused(); });
    const Reply reply = running.read_reply();
    EXPECT_EQ(reply.body, "ok");
    EXPECT_EQ(reply.header("connection"), "close");
    EXPECT_EQ(master->wait(), signal == SIGKILL ? 128 + SIGKILL : 0);
    wait_until([&] { return !is_alive(workers[0]) && !is_alive(workers[1]); });
  }
};

TEST_F(Stopping, SigtermDrains) {
  expect_drain("master", SIGTERM);
}

TEST_F(Stopping, SigtermDrainsWorkersThatAccept) {
  expect_drain("reuseport", SIGTERM);
}

TEST_F(Stopping, WorkersDrainAndExitWhenTheMasterDies) {
  expect_drain("reuseport", SIGKILL);
  start();
  EXPECT_EQ(get("/plaintext").status, 200);
}

TEST_F(Stopping, EvenAStuckWorkerDoesNotOutliveItsMaster) {
  start({"workers=1", "drain_timeout=100ms"});
  const pid_t worker = worker_pid(0);
  Client client = connect();
  client.send(request("GET", "/spin?ms=60000"));
  wait_until([&] { return status().workers[0].connections == 1; });
  master->signal(SIGKILL);
  wait_until([&] { return !is_alive(worker); });
  EXPECT_EQ(client.read_reply().status, 0);
}

TEST_F(Stopping, EndsAtTheDeadline) {
  start({"drain_timeout=200ms", "hang_timeout=forever"});
  Client waiting = connect_to_worker(worker_pid(0));
  Client stuck = connect_to_worker(worker_pid(1));
  begin(waiting, "/sleep?ms=25000");
  pause_process(worker_pid(1));
  master->signal(SIGTERM);
  EXPECT_EQ(master->wait(), 0);
  EXPECT_EQ(waiting.read_reply().status, 0);
  EXPECT_THAT(master->output(), HasSubstr("unfinished at drain_timeout"));
  EXPECT_THAT(master->output(), HasSubstr("killed before it had drained"));
}

TEST_F(Stopping, ASecondCtrlCDoesNotWait) {
  start();
  Client waiting = connect();
  begin(waiting, "/sleep?ms=25000");
  for (const pid_t process : {worker_pid(0), worker_pid(1), master->pid()}) {
    kill(process, SIGINT);
  }
  wait_for_log("stopping");
  EXPECT_EQ(status().state, node::NodeState::stopping);
  master->signal(SIGINT);
  EXPECT_EQ(master->wait(), 0);
}

TEST_F(Stopping, SessionsServeUntilEveryWorkerHasDrainedOrBeenCutOffAndThenRunOnIdle) {
  start({"workers=4", "drain_timeout=2s", "modules=" + built("tests/faulty.so")});
  Client endless = connect();
  begin(endless, "/part/never?after=1h");
  Client client = connect();
  for (int key = 0; key < 20; ++key) {
    client.get(fmt::format("/part/{}", key));
  }
  std::deque<Client> late;
  for (int key = 20; key < 28; ++key) {
    begin(late.emplace_back(connect()), fmt::format("/part/{}?after={}ms", key, 10 * key));
  }
  master->signal(SIGTERM);
  for (Client& each : late) {
    EXPECT_EQ(each.read_reply().status, 204);
  }
  EXPECT_EQ(master->wait(), 0);

  int saved = 0;
  const std::string log = master->output();
  for (std::size_t at = 0; (at = log.find("\"sum\":", at)) != std::string::npos; at += 6) {
    saved += std::stoi(log.substr(at + 6));
  }
  EXPECT_EQ(saved, 28);
}

}  // namespace
}  // namespace gyre::testing
