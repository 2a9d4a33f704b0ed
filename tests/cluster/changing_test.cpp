// Nodes that join and leave, and changes to the whole cluster.

#include <regex>
#include <thread>

#include "cluster/cluster_test.hpp"
#include "support/traffic.hpp"

namespace gyre::testing {
namespace {

using Changing = ClusterTest;

TEST_F(Changing, JoinsLeavesScalingAndUpgradesFailNoCallAndKeepTheState) {
  RealNode& a = add();
  const RealNode& b = add();
  const Traffic traffic(b.address);
  const std::string key = key_on("a", b);
  EXPECT_EQ(b.connect().ask("POST", "/soon/" + key).status, 204);

  const RealNode& c = add();
  traffic.wait_for_round();
  a.master->signal(SIGTERM);
  EXPECT_EQ(a.master->wait(), 0);
  EXPECT_THAT(a.master->output(), Not(HasSubstr("without having handed")));
  wait_until_settled(b, 2);
  wait_until([&] { return b.get("/hits/" + key).body == R"({"hits":1})"; });

  Process scaling({built("bin/gyre"), "scale", "1", c.file});
  EXPECT_EQ(scaling.wait(), 0) << scaling.output();
  traffic.wait_for_round();
  c.succeed("upgrade");
  traffic.wait_for_round();
  EXPECT_THAT(c.master->output(), Not(HasSubstr("lost its place")));
  EXPECT_THAT(cluster_of(c).nodes, ::testing::SizeIs(2));
}

TEST_F(Changing, SessionsThatCallEachOtherAcrossWorkersMoveTogether) {
  const RealNode& a = add();
  // Pairs of keys in the first move, of which one is in each worker.
  std::array<Texts, 2> keys;
  for (int key = 0; std::min(keys[0].size(), keys[1].size()) < 4; ++key) {
    if (const Slot slot = slot_of(std::to_string(key)); shard_of(slot) < 64) {
      keys.at(slot / (slot_count / 2)).push_back(std::to_string(key));
    }
  }
  const std::jthread calling([&](const std::stop_token& stop) {
    Client client = a.connect();
    for (std::size_t call = 0; !stop.stop_requested(); ++call) {
      EXPECT_EQ(client.ask("POST", "/relay/" + keys[0][call % 4] + "?" + keys[1][call % 4]).status,
                200);
    }
  });
  add();
  EXPECT_THAT(a.master->output(), Not(HasSubstr("cannot hand slots")));
}

TEST_F(Changing, OneWorkerLeadsAtATime) {
  RealNode& a = add();
  a.wait_for_log("crowned");
  const RealNode& b = add();
  a.succeed("reload");
  a.master->signal(SIGTERM);
  a.master->wait();
  b.succeed("reload");
  std::map<long long, std::string> events;
  wait_until([&] {
    const std::string log = a.master->output() + b.master->output();
    const std::regex event(R"re((crowned|deposed).*"at":(\d+))re");
    for (std::sregex_iterator match(log.begin(), log.end(), event), end; match != end; ++match) {
      events[std::stoll((*match)[2])] = (*match)[1];
    }
    return events.size() >= 5 && events.size() % 2 == 1;
  });
  bool is_led = false;
  for (const auto& [time, word] : events) {
    EXPECT_EQ(word, is_led ? "deposed" : "crowned");
    is_led = !is_led;
  }
}

TEST_F(Changing, ALiveSettingReachesEveryNodeAndThoseThatJoinLater) {
  const RealNode& a = add();
  const RealNode& b = add();
  // It must not bring in what has been done to a node's files.
  b.folder.write("gyre.toml", read_file(b.file) + "\n[http]\nno_such_key = 1\n");
  EXPECT_EQ(cluster_command(a, {"set", "settings.own.limit=7"}).output,
            "settings.own.limit is set on every node\n");
  EXPECT_EQ(b.get("/limit").body, "7");
  const RealNode& c = add({"settings.own.limit=3"});
  EXPECT_EQ(c.get("/limit").body, "7");

  EXPECT_THAT(cluster_command(a, {"set", "settings.own.limit=many"}).output,
              HasSubstr("settings.own.limit"));
  EXPECT_THAT(cluster_command(a, {"set", "settings.own.limt=2"}).output,
              HasSubstr(R"(did you mean "limit")"));
  EXPECT_THAT(cluster_command(a, {"set", "modules=['/tmp/other.so']"}).output,
              HasSubstr("cannot be a live setting"));
  EXPECT_THAT(cluster_command(a, {"set", fmt::format("settings.own.limit={:0>65537}", 7)}).output,
              HasSubstr("is above 64 KiB"));
  EXPECT_THAT(cluster_command(c, {"status"}).output,
              HasSubstr(R"(live: settings.own.limit = "7")"));

  etcd.put("/gyre/clusters/gyre/settings/settings.own.limit", "many");
  b.wait_for_log("cannot take the live settings");
  EXPECT_EQ(b.get("/limit").body, "7");
  EXPECT_EQ(cluster_command(b, {"unset", "settings.own.limit"}).status, 0);
  EXPECT_EQ(a.get("/limit").body + c.get("/limit").body, "13");
}

TEST_F(Changing, ARollOutGoesNodeByNodeAndStopsAtTheFirstFailure) {
  const RealNode& a = add();
  const RealNode& b = add();
  const RealNode& c = add();
  for (const RealNode* node : {&a, &b, &c}) {
    node->folder.write("gyre.toml",
                       (node == &b ? "session.Hits.role = 'data'\n" : "settings.own.limit = 2\n") +
                           read_file(node->file));
  }
  const Finished stopped = cluster_command(a, {"reload"});
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.output,
              AllOf(HasSubstr("stopped at the node b: the Session Hits would have the role data"),
                    HasSubstr("Reloaded before it: a")));
  EXPECT_EQ(a.get("/limit").body + b.get("/limit").body + c.get("/limit").body, "211");

  nodes[1].finish();
  wait_until_settled(c, 2);
  EXPECT_THAT(
      cluster_command(c, {"reload"}).output,
      AllOf(HasSubstr("reloaded 2 nodes"), HasSubstr("c: changed setting: settings.own.limit")));
}

TEST_F(Changing, ANodeIsNotReadyButServesOnDuringItsStopDelay) {
  RealNode& a = add({"stop_delay=20s", "admin.listen=0"});

  EXPECT_EQ(readiness_of(a), 200);
  a.master->signal(SIGTERM);
  wait_until([&] { return readiness_of(a) == 503; });
  EXPECT_EQ(a.connect().ask("POST", "/hits/pen").status, 200);
  a.master->signal(SIGINT);
  EXPECT_EQ(a.master->wait(), 0);
}

}  // namespace
}  // namespace gyre::testing
