// What a module uses works across nodes as it does on one.

#include "cluster/cluster_test.hpp"

namespace gyre::testing {
namespace {

using Across = ClusterTest;

TEST_F(Across, SessionsRateLimitsAndCachesAreSharedByAllNodes) {
  const RealNode& a = add();
  const RealNode& b = add();
  for (const std::string& key : {key_on("a", a), key_on("b", a)}) {
    EXPECT_EQ(a.connect().ask("POST", "/hits/" + key).body, R"({"hits":1})");
    EXPECT_EQ(b.connect().ask("POST", "/hits/" + key).body, R"({"hits":2})");
  }

  int allowed = 0;
  for (int index = 0; index < 12; ++index) {
    allowed += (index % 2 == 0 ? a : b).get("/limited").status == 200 ? 1 : 0;
  }
  EXPECT_EQ(allowed, 5);

  Client reader = b.connect();
  EXPECT_EQ(reader.get("/cached/pen").body, R"({"hits":0})");
  a.connect().ask("POST", "/hits/pen");
  EXPECT_EQ(reader.get("/cached/pen").body, R"({"hits":0})");
  EXPECT_EQ(a.connect().ask("DELETE", "/cached/pen").status, 204);
  EXPECT_EQ(reader.get("/cached/pen").body, R"({"hits":1})");

  const Finished status = cluster_command(b, {"status"});
  EXPECT_THAT(status.output, AllOf(HasSubstr("gyre: 2 nodes, settled"), HasSubstr("a (leader)"),
                                   HasSubstr("logic 32768")));
}

TEST_F(Across, ATopicKeepsOrderAndPresenceWhileNodesComeAndGo) {
  const RealNode& a = add();
  RealNode& b = add();
  const std::string room = key_on("b", a);
  SocketClient ann = enter(a, "ann", room);
  SocketClient bob = enter(b, "bob", room);
  hear_of(ann, "bob");
  EXPECT_EQ(a.get("/members/" + room).body, R"(["ann","bob"])");

  int said = 0;
  const auto exchange = [&] {
    const std::string text = fmt::format("line {}.", ++said);
    say(ann, room, text);
    EXPECT_THAT(hear_of(ann, "line "), HasSubstr(text));
    return text;
  };
  const std::string first = exchange();
  EXPECT_THAT(hear_of(bob, "line "), HasSubstr(first));

  b.master->signal(SIGTERM);
  // A node that stops waits for a client who has not taken what was sent.
  const auto exchange_with_bob = [&] {
    const std::string text = exchange();
    for (Frame frame = bob.read_frame(); frame.first == 0x81; frame = bob.read_frame()) {
      if (frame.payload.contains("line ")) {
        EXPECT_THAT(frame.payload, HasSubstr(text));
        return;
      }
    }
  };
  wait_until([&] { return b.master->has_ended(); }, exchange_with_bob);
  wait_until([&] { return a.get("/members/" + room).body == R"(["ann"])"; });
  exchange();
}

TEST_F(Across, AServiceRunsOnANodeWithItsRoleUnderItsCallersDeadline) {
  const RealNode& a = add({"cluster.roles=['access','logic']"});
  EXPECT_EQ(a.get("/quote/pen").status, 503);
  a.wait_for_log("no node of the cluster has the role data");

  const RealNode& b = add({"cluster.roles=['data']"});
  wait_until_settled(a, 2);
  EXPECT_EQ(a.get("/quote/pen").body, "pen from b");
  EXPECT_THAT(a.get("/quote/none").body, HasSubstr("there is no such item"));
  EXPECT_EQ(a.get("/quote/slow").status, 504);
  wait_until([&] { return a.get("/diary/slow").body == R"(["ended"])"; });
  for (int key = 0; key < 20; ++key) {
    EXPECT_EQ(b.get(fmt::format("/host/{}", key)).body, "a");
  }
}

TEST_F(Across, EachTickOfAScheduleRunsOnceForTheClusterOrForEachNode) {
  const RealNode& a = add({"cluster.roles=['access','logic']"});
  add();
  const auto diary = [&](const std::string& key) {
    return from_json<Texts>(a.get("/diary/" + key).body);
  };
  const std::size_t before = diary("cluster").size();
  wait_until([&] {
    const Texts ticks = diary("node");
    return diary("cluster").size() >= before + 3 &&
           std::ranges::any_of(ticks, [&](const std::string& line) {
             return line.ends_with('b') &&
                    std::ranges::count(ticks, line.substr(0, line.size() - 1) + 'a') > 0;
           });
  });
  // A run that is late notes a later tick than its own, but no tick adds a line.
  const Texts ticks = diary("cluster");
  EXPECT_LE(std::ssize(ticks), std::stoll(ticks.back()) - std::stoll(ticks.front()) + 2);
  EXPECT_THAT(diary("data"),
              AllOf(Not(::testing::IsEmpty()), ::testing::Each(::testing::EndsWith(" b"))));
}

TEST_F(Across, AClientFindsTheServersThatEtcdLists) {
  const RealNode& a = add({"cluster.roles=['logic','data']"});
  EXPECT_EQ(a.get("/found").status, 503);
  a.wait_for_log("etcd lists no server under the name gyre");

  RealNode& b = add();
  Client client = a.connect();
  wait_until([&] { return client.get("/found").body == "b"; });
  etcd.put("/gyre/services/gyre/by-hand", a.address.to_string());
  wait_until([&] { return client.get("/found").body == "a"; });
  b.master->signal(SIGTERM);
  wait_until([&] { return b.master->has_ended(); },
             [&] { EXPECT_EQ(client.get("/found").status, 200); });
}

}  // namespace
}  // namespace gyre::testing
