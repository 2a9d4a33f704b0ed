// Servers that are slow, go away, fail over and move slots.

#include <fmt/core.h>

#include <deque>

#include <gyre/net.hpp>
#include <gyre/redis.hpp>
#include <gyre/redis/stages.hpp>

#include "support/relay.hpp"
#include "support/started.hpp"
#include "support/stores.hpp"

namespace gyre::testing {
namespace {

class RedisOutage : public LoopTest {
 protected:
  Secret url(std::string_view login = "", std::string_view path = "") const {
    return Secret(fmt::format("redis://{}127.0.0.1:{}{}", login, relay.port(), path));
  }

  RedisServer server;
  Relay relay{server.port};
};

TEST_F(RedisOutage, ALateReplyDoesNotGoToTheNextCaller) {
  const redis::Client redis(loop, {.url = url()});
  run(all(redis.set("a", "A"), redis.set("b", "B")));
  relay.holds_replies = true;
  EXPECT_EQ(error_of(timeout(20ms, redis.get("a"))).code(), Code::deadline_exceeded);
  EXPECT_EQ(error_of(timeout(20ms, redis.incr("n"))).code(), Code::outcome_unknown);
  const auto next = launch(loop, redis.get("b"));
  relay.holds_replies = false;
  EXPECT_EQ(next->result(), "B");
}

TEST_F(RedisOutage, StateIsRestoredAndNoWriteIsRepeated) {
  server.cli({"CONFIG", "SET", "requirepass", "pass"});
  const auto stored = [&](const char* key) {
    return server.cli({"-a", "pass", "-n", "3", "GET", key});
  };
  const redis::Client redis(loop, {.url = url(":pass@", "/3")});
  const auto news = run(redis.subscribe("news"));
  run(redis.get("n"));

  relay.holds_replies = true;
  const auto counting = launch(loop, redis.incr("n"));
  turn_until([&] { return stored("n") == "1"; });
  relay.holds_new_connections = true;
  relay.cut();
  EXPECT_EQ(counting->failure(), Code::outcome_unknown);
  const auto queued = launch(loop, all(redis.set("k", "first"), redis.set("k", "second")));
  run(sleep(20ms));
  relay.holds_replies = relay.holds_new_connections = false;

  queued->result();
  EXPECT_EQ(stored("k"), "second");
  EXPECT_EQ(stored("n"), "1");
  turn_until([&] { return run(redis.publish("news", "back")) == 1; });
  EXPECT_TRUE(run(news.next()).follows_gap);
}

TEST_F(RedisOutage, CommandsWaitForARestartButNotForEver) {
  const redis::Client redis(loop, {.url = Secret(server.url()), .timeout = 1s});
  server.kill();
  EXPECT_THAT(error_of(redis.incr("n")).message(), HasSubstr("Redis INCRBY: cannot connect"));
  EXPECT_EQ(error_of(redis.blpop("jobs", 1s)).code(), Code::unavailable);
  const redis::Client patient(loop, {.url = Secret(server.url()), .timeout = patience});
  const auto waiting = launch(loop, patient.incr("n"));
  run(sleep(30ms));
  server.start();
  EXPECT_EQ(waiting->result(), 1);
}

TEST_F(RedisOutage, ASilentServerIsLeftForWhereItsNameHasMoved) {
  const std::uint16_t name_port = free_port();
  std::optional<Process> names;
  const auto point_at = [&](const std::string& host) {
    names.reset();
    names.emplace(std::vector<std::string>{
        "/usr/sbin/dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts",
        "--bind-interfaces", "--listen-address=127.0.0.1", "--port=" + std::to_string(name_port),
        "--log-facility=-", "--local=/#/", "--host-record=redis.test," + host + ",0"});
    wait_until([&] { return names->output().contains("started"); });
  };
  point_at("127.0.0.1");
  net::set_name_servers(loop, {net::Address::parse(std::to_string(name_port))});
  const RedisServer second;
  second.cli({"SET", "which", "second"});
  const Relay moved(second.port, fmt::format("127.0.0.2:{}", relay.port()));
  const redis::Client redis(
      loop, {.url = Secret(fmt::format("redis://redis.test:{}", relay.port())), .timeout = 1s});
  const auto news = run(redis.subscribe("news"));
  EXPECT_EQ(run(redis.get("which")), std::nullopt);

  relay.holds_requests = true;
  point_at("127.0.0.2");
  EXPECT_THAT(error_of(redis.get("which")).message(), HasSubstr("silent for 1s"));
  EXPECT_EQ(run(redis.get("which")), "second");
  turn_until([&] { return second.cli({"PUBSUB", "CHANNELS"}) == "news"; });
}

using RedisFailover = LoopTest;

TEST_F(RedisFailover, FollowsTheSentinels) {
  const std::string quick = "repl-diskless-sync-delay 0\n";
  RedisServer master(quick);
  const RedisServer replica(quick + fmt::format("replicaof 127.0.0.1 {}", master.port));
  wait_until([&] { return master.cli({"INFO", "replication"}).contains("state=online"); });
  const RedisServer sentinel(
      fmt::format("sentinel monitor main 127.0.0.1 {} 1\nsentinel down-after-milliseconds main 500",
                  master.port));
  const redis::Client redis(
      loop, {.url = Secret(fmt::format("redis+sentinel://127.0.0.1:{},{}/main/1", free_port(),
                                       sentinel.endpoint())),
             .timeout = patience});
  EXPECT_EQ(run(redis.incr("n")), 1);
  turn_until([&] { return replica.cli({"-n", "1", "GET", "n"}) == "1"; });

  // The old master lives on, and would take writes for some seconds.
  turn_until([&] { return sentinel.cli({"SENTINEL", "failover", "main"}) == "OK"; });
  turn_until([&] { return sentinel.process->output().contains("+switch-master"); });
  turn_until([&] {
    return run(redis.call<std::string>("INFO", "server"))
        .contains(fmt::format("tcp_port:{}", replica.port));
  });
  EXPECT_EQ(run(redis.incr("n")), 2);
  EXPECT_EQ(master.cli({"-n", "1", "GET", "n"}), "1");
}

/// Counts on its own key, and checks each reply against those before.
Step<> count_on(Redis redis, std::string key, int& rounds, const bool& may_lose_writes) {
  std::int64_t least = 0;
  std::int64_t most = 0;
  while (true) {
    try {
      ++most;
      const auto [count, name] = co_await redis.transaction<std::tuple<std::int64_t, std::string>>(
          {{"HINCRBY", key, "n", 1}, {"ECHO", key}});
      EXPECT_EQ(name, key);
      EXPECT_LE(count, most) << key;
      EXPECT_TRUE(count > least || may_lose_writes) << key;
      least = most = count;
      const auto read = co_await redis.hget<std::int64_t>(key, "n");
      EXPECT_TRUE(read == count || (may_lose_writes && read < count)) << key;
      ++rounds;
    } catch (const Error& error) {
      EXPECT_TRUE(may_lose_writes) << error.message();
    }
    co_await sleep(2ms);
  }
}

TEST_F(RedisFailover, AClusterGivesNoWrongReplyWhileItReshardsAndFailsOver) {
  std::deque<RedisServer> nodes;
  const auto add_node = [&] {
    const std::string bus = std::to_string(free_port());
    nodes.emplace_back(
        "cluster-enabled yes\ncluster-node-timeout 1000\nrepl-diskless-sync-delay "
        "0\nrepl-ping-replica-period 1\ncluster-port " +
        bus);
    nodes.back().cli({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(nodes.size())});
    nodes.front().cli({"CLUSTER", "MEET", "127.0.0.1", std::to_string(nodes.back().port), bus});
  };
  const auto id = [&](int node) { return nodes[node].cli({"CLUSTER", "MYID"}); };
  for (int node = 0; node < 4; ++node) {
    add_node();
  }
  nodes[0].cli({"CLUSTER", "ADDSLOTSRANGE", "0", "5999"});
  nodes[1].cli({"CLUSTER", "ADDSLOTSRANGE", "6000", "10999"});
  nodes[2].cli({"CLUSTER", "ADDSLOTSRANGE", "11000", "16383"});
  wait_until([&] { return nodes[3].cli({"CLUSTER", "REPLICATE", id(0)}) == "OK"; });
  for (const RedisServer& node : nodes) {
    wait_until([&] {
      return node.cli({"CLUSTER", "INFO"}).contains("state:ok") &&
             node.cli({"CLUSTER", "NODES"}).contains("slave");
    });
  }

  const redis::Client redis(
      loop, {.url = Secret("redis+cluster://" + nodes[0].endpoint()), .timeout = 15s});
  bool may_lose_writes = false;
  std::vector<int> rounds(24);
  Scope load(loop);
  for (std::size_t key = 0; key < rounds.size(); ++key) {
    load.adopt(count_on(redis, fmt::format("key{}", key), rounds[key], may_lose_writes));
  }
  const auto count_on_each = [&] {
    std::ranges::fill(rounds, 0);
    turn_until([&] { return std::ranges::min(rounds) >= 2; });
  };
  count_on_each();
  for (const std::string key : {"key3", "key7", "key10", "key14"}) {
    const std::string slot = nodes[0].cli({"CLUSTER", "KEYSLOT", key});
    const int from = std::stoi(slot) < 6000 ? 0 : std::stoi(slot) < 11000 ? 1 : 2;
    const int to = (from + 1) % 3;
    nodes[to].cli({"CLUSTER", "SETSLOT", slot, "IMPORTING", id(from)});
    nodes[from].cli({"CLUSTER", "SETSLOT", slot, "MIGRATING", id(to)});
    count_on_each();
    EXPECT_EQ(
        nodes[from].cli({"MIGRATE", "127.0.0.1", std::to_string(nodes[to].port), key, "0", "5000"}),
        "OK");
    count_on_each();
    for (const int node : {to, from, 3 - to - from}) {
      nodes[node].cli({"CLUSTER", "SETSLOT", slot, "NODE", id(to)});
    }
    count_on_each();
  }
  const auto news = run(redis.subscribe("news"));

  // Replication is asynchronous, so the last writes may be lost; none may be made twice.
  turn_until(
      [&] { return nodes[3].cli({"INFO", "replication"}).contains("master_link_status:up"); });
  may_lose_writes = true;
  nodes[0].kill();
  count_on_each();
  may_lose_writes = false;
  count_on_each();
  turn_until([&] {
    return nodes[1].cli({"PUBLISH", "news", "hi"}) + nodes[2].cli({"PUBLISH", "news", "hi"}) +
               nodes[3].cli({"PUBLISH", "news", "hi"}) !=
           "000";
  });
  EXPECT_EQ(run(news.next()).payload, "hi");
  run(redis.rpush("{key3}jobs", 1));
  EXPECT_EQ(run(redis.blpop<int>("{key3}jobs", 1s)), 1);
  EXPECT_THAT(error_of(redis::Client(loop, {.url = Secret(nodes[1].url())}).get("a")).message(),
              HasSubstr("redis+cluster"));
}

/// Stands for a node in states that a real cluster cannot be held in.
struct MockNode {
  MockNode(Loop& loop, const std::string& address) : listener(address), scope(loop) {
    scope.adopt(
        net::serve(listener, [this](net::Socket socket) { return serve(std::move(socket)); }));
  }

  Step<> serve(net::Socket socket) {
    net::Pipe pipe(std::move(socket), redis::Resp{});
    while (const auto request = co_await pipe.receive()) {
      const std::string& name = request->items.at(0).text;
      const bool is_data = name == "GET" || name == "ASKING";
      heard += is_data ? name + " " : "";
      const std::string reply = name == "GET" ? answer : "OK";
      pipe.post(
          {reply.contains(' ') ? redis::Value::Kind::error : redis::Value::Kind::string, reply});
    }
  }

  net::Listener listener;
  std::string answer = "here";
  std::string heard;
  Scope scope;
};

TEST_F(RedisFailover, AskLeavesTheMapAloneMovedChangesItAndALoopEnds) {
  MockNode first(loop, "127.0.0.1:0");
  MockNode second(loop, "[::1]:0");
  const std::string to_first = fmt::format(" 15495 {}", first.listener.address().to_string());
  const std::string to_second = fmt::format(" 15495 ::1:{}", second.listener.address().port());
  const redis::Client redis(
      loop, {.url = Secret("redis+cluster://" + first.listener.address().to_string())});

  first.answer = "MOVED" + to_second;
  EXPECT_EQ(run(redis.get("a")), "here");
  EXPECT_EQ(run(redis.get("a")), "here");
  EXPECT_EQ(std::exchange(first.heard, {}), "GET ");
  second.heard.clear();

  first.answer = "there";
  second.answer = "ASK" + to_first;
  EXPECT_EQ(run(redis.get("a")), "there");
  EXPECT_EQ(run(redis.get("a")), "there");
  EXPECT_EQ(first.heard, "ASKING GET ASKING GET ");
  EXPECT_EQ(second.heard, "GET GET ");

  first.answer = "MOVED" + to_second;
  second.answer = "MOVED" + to_first;
  EXPECT_THAT(error_of(redis.get("a")).message(), HasSubstr("keep redirecting"));
}

}  // namespace
}  // namespace gyre::testing
