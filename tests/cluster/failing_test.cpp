// Nodes that die, freeze or lose etcd, and nodes that may not join.

#include "cluster/cluster_test.hpp"
#include "support/authority.hpp"
#include "support/relay.hpp"

namespace gyre::testing {
namespace {

using Failing = ClusterTest;

TEST_F(Failing, ADeadNodesKeysAndRoomsGoToTheOthersWithWhatIsDurable) {
  SqlServer database(SqlServer::Kind::postgresql);
  const std::string url = "durable.url=" + database.url(database.make_database());
  const RealNode& a = add({url, "session.Hits.durable=true"});
  RealNode& b = add({url, "session.Hits.durable=true", "cluster.lease=3s"});
  const std::string key = key_on("b", a);
  SocketClient ann = enter(a, "ann", key);
  const std::string other_room = key_on("a", a);
  const SocketClient bob = enter(b, "bob", other_room);
  EXPECT_EQ(a.connect().ask("POST", "/hits/" + key).body, R"({"hits":1})");
  EXPECT_EQ(a.connect().ask("POST", "/soon/" + key).status, 204);

  b.crash();
  wait_until([&] { return a.get("/hits/" + key).body == R"({"hits":2})"; });
  wait_until([&] { return a.get("/members/" + key).body == R"(["ann"])"; });
  wait_until([&] { return a.get("/members/" + other_room).body == "[]"; });
  say(ann, key, "again");
  hear_of(ann, "again");
  nodes.front().finish();
}

TEST_F(Failing, AScheduleThatADeadNodeWasRunningGoesOn) {
  const RealNode& a = add({"cluster.roles=['logic']"});
  RealNode& b = add({"cluster.roles=['access']", "settings.own.limit=0", "cluster.lease=2s"});
  b.wait_for_log("holding the schedule");
  b.crash();
  add({"cluster.roles=['access']"});
  wait_until([&] { return a.get("/diary/endless").body.contains('c'); });
}

TEST_F(Failing, ACrashedWorkerIsMissedByRoomsOnOtherNodes) {
  const RealNode& a = add();
  const RealNode& b = add();
  const std::string here = key_on("a", a);
  const std::string there = key_on("b", a);
  SocketClient ann = enter(a, "ann", there);
  const SocketClient bob = enter(b, "bob", here);
  EXPECT_EQ(a.get("/members/" + here).body, R"(["bob"])");
  signal_all({b.worker_pid(0), b.worker_pid(1)}, SIGKILL);
  wait_until([&] { return a.get("/members/" + here).body == "[]"; });
  wait_until([&] { return a.get("/members/" + there).body == R"(["ann"])"; });
}

TEST_F(Failing, ANodeThatWasFrozenPastItsLeaseNeverServesWhatItHeld) {
  const RealNode& a = add();
  const RealNode& b = add({"cluster.lease=3s"});
  const std::string key = key_on("b", a);
  Client stale = b.connect();
  for (int count = 0; count < 5; ++count) {
    stale.ask("POST", "/hits/" + key);
  }
  const std::vector<pid_t> frozen = b.processes();
  std::ranges::for_each(frozen, pause_process);
  stale.send(request("GET", "/hits/" + key));
  wait_until_settled(a, 1);
  wait_until([&] { return a.connect().ask("POST", "/hits/" + key).body == R"({"hits":1})"; });

  signal_all(frozen, SIGCONT);
  const Reply late = stale.read_reply();
  EXPECT_TRUE(late.status == 503 || late.body == R"({"hits":1})") << late.body;
  wait_until_settled(a, 2);
  wait_until([&] { return b.get("/hits/" + key).status == 200; });
  EXPECT_EQ(b.get("/hits/" + key).body, R"({"hits":1})");
}

TEST_F(Failing, ANodeStopsServingBeforeItsLeaseCanExpireAndJoinsAgainAfterwards) {
  Relay relay(etcd.port);
  const RealNode& a = add();
  RealNode& b =
      add({"cluster.lease=3s", "cluster.etcd=" + etcd.url(relay.port()), "admin.listen=0"});
  const std::string key = key_on("b", a);
  Client hanging = b.connect();
  hanging.send(request("POST", "/hang/" + key));

  relay.holds_requests = true;
  wait_until_settled(a, 1);
  EXPECT_EQ(b.get("/host/" + key).status, 503);
  EXPECT_EQ(readiness_of(b), 503);
  EXPECT_EQ(a.get("/host/" + key).body, "a");

  relay.holds_requests = false;
  EXPECT_THAT(hanging.read_reply().body, HasSubstr("outcome_unknown"));
  b.wait_for_log("lost its place");
  wait_until_settled(b, 2);

  relay.holds_requests = true;
  b.finish();
}

TEST_F(Failing, AnOutageOfEtcdThatEndsNoLeaseLosesNoState) {
  const RealNode& a = add({"cluster.lease=3s"});
  EXPECT_EQ(a.connect().ask("POST", "/hits/pen").body, R"({"hits":1})");
  etcd.kill();
  wait_until([&] { return a.get("/hits/pen").status == 503; });
  EXPECT_EQ(a.get("/name").body, "a");
  etcd.start();
  wait_until([&] { return a.get("/hits/pen").status == 200; });
  EXPECT_EQ(a.get("/hits/pen").body, R"({"hits":1})");
}

TEST_F(Failing, LinksNeedACertificateFromTheAuthorityWithTheClustersName) {
  const Authority authority;
  const auto with = [&](const Authority& issuer, const std::string& name) {
    const net::KeyPair pair = issuer.issue("node" + std::to_string(nodes.size()), "DNS:" + name);
    return Settings{"cluster.tls.cert=" + pair.cert.text, "cluster.tls.key=" + pair.key.text,
                    "cluster.tls.ca=" + authority.certificate().text};
  };
  const RealNode& a = add(with(authority, "gyre"));
  add(with(authority, "gyre"));
  EXPECT_EQ(a.connect().ask("POST", "/hits/" + key_on("b", a)).body, R"({"hits":1})");

  const Authority stranger;
  for (const Settings& settings : {with(authority, "web"), with(stranger, "gyre"), Settings()}) {
    RealNode& intruder = make_node();
    intruder.start(settings);
    EXPECT_EQ(intruder.get("/hits/pen").status, 503);
    wait_until([&] { return cluster_of(a).nodes.back().state == node::MemberState::isolated; });
    EXPECT_EQ(cluster_of(a).nodes.back().slots.at("logic"), 0);
    intruder.finish();
    wait_until_settled(a, 2);
  }
}

TEST_F(Failing, ANodeThatCannotJoinSaysWhy) {
  const auto refusal = [&](const Settings& settings) {
    const Finished finished = make_node().gyre("run", settings);
    EXPECT_EQ(finished.status, 1);
    return finished.output;
  };
  EXPECT_THAT(refusal({"session.Hits.durable=true"}), HasSubstr("cannot be in SQLite"));
  EXPECT_THAT(refusal({"cluster.listen=0.0.0.0:0"}),
              HasSubstr("is beyond loopback, so it needs cluster.tls"));
  EXPECT_THAT(refusal({"cluster.lease=1500ms"}), HasSubstr("whole seconds"));
  EXPECT_THAT(refusal({"cluster.etcd=localhost"}), HasSubstr("cluster.etcd"));
  EXPECT_THAT(refusal({"cluster.etcd=" + etcd.url(free_port()), "start_timeout=300ms"}),
              HasSubstr("cannot join the cluster within start_timeout"));
  add();
  EXPECT_THAT(refusal({"session.Hits.role=data"}),
              HasSubstr("stop the whole cluster to change a role"));
  etcd.put("/gyre/clusters/later/table", R"({"format":2})");
  EXPECT_THAT(refusal({"cluster.name=later"}), HasSubstr("it is in format 2"));
  const auto refusal_beside = [&](unsigned protocol) {
    etcd.put("/gyre/clusters/far/nodes/x",
             fmt::format(R"({{"protocol":{},"name":"x","host":"far","address":"127.0.0.1:1"}})",
                         protocol));
    return refusal({"cluster.name=far"});
  };
  EXPECT_THAT(refusal_beside(node::node_protocol + 1),
              HasSubstr("the node x speaks node protocol"));
  EXPECT_THAT(refusal_beside(node::node_protocol), HasSubstr("are on different hosts"));
}

TEST(Joining, LogsInToEtcdOverTls) {
  const Authority authority;
  const EtcdServer etcd({.tls = authority.issue("etcd"), .user = "gyre", .prefix = "/gyre/"});
  RealNode node;
  RealNode::Settings settings{fmt::format("modules=['{}']", built("tests/rooms.so")),
                              "cluster.etcd=" + etcd.url(),
                              "cluster.etcd_tls.ca=" + authority.certificate().text,
                              "cluster.etcd_user=gyre", "cluster.etcd_password=wrong"};
  EXPECT_THAT(node.gyre("run", settings).output,
              AllOf(HasSubstr("password"), Not(HasSubstr("wrong"))));
  settings.back() = "cluster.etcd_password=open sesame";
  node.start(settings);
  EXPECT_EQ(node.status().holds_lease, true);
  node.finish();
}

}  // namespace
}  // namespace gyre::testing
