#include "cluster/mirror.hpp"

#include "support/etcd_server.hpp"
#include "support/log_capture.hpp"
#include "support/loop_test.hpp"
#include "support/relay.hpp"

namespace gyre::testing {
namespace {

using Values = std::map<std::string, std::string>;

class Mirrors : public LoopTest {
 protected:
  /// Returns once it is filled.
  void follow(std::vector<std::string> urls) {
    etcd.emplace(cluster::EtcdOptions{std::move(urls)});
    mirror.emplace(loop, *etcd, "/p/", [this] {
      Values& values = seen.emplace_back();
      for (const auto& [key, entry] : mirror->entries()) {
        values[key] = entry.value;
      }
    });
    EXPECT_FALSE(mirror->is_filled());
    turn_until([this] { return mirror->is_filled(); });
  }

  void await(const Values& values) {
    turn_until([&] { return seen.back() == values; });
  }

  /// Returns once a change has come by the watch.
  void put_and_await(const EtcdServer& server) {
    server.put("/p/a", "1");
    await({{"a", "1"}});
  }

  std::vector<Values> seen;
  std::optional<cluster::Etcd> etcd;
  std::optional<cluster::Mirror> mirror;
};

TEST_F(Mirrors, ShowEachTransactionWhole) {
  const EtcdServer server;
  server.put("/p/a", "1");
  follow({server.url()});
  server.put("/q", "1");
  run(etcd->commit({.puts = {{"/p/b", "2"}, {"/p/c", ""}}, .erasures = {"/p/a"}}));
  turn_until([&] { return seen.size() == 2; });
  EXPECT_THAT(seen, ElementsAre(Values{{"a", "1"}}, Values{{"b", "2"}, {"c", ""}}));
  EXPECT_EQ(mirror->entries(), run(etcd->list("/p/")).entries);
}

TEST_F(Mirrors, CatchUpAfterACutAndACompactionAndLogThatOnce) {
  const EtcdServer server;
  std::optional<Relay> relay(server.port);
  const std::uint16_t port = relay->port();
  follow({server.url(port)});
  put_and_await(server);

  const LogCapture log;
  // It accepts, and closes at once.
  relay.emplace(free_port(), std::to_string(port));
  server.put("/p/b", "2");
  server.erase("/p/a");
  server.put("/p/c", "3");
  server.compact();
  turn_until([&] { return relay->accepted >= 3; });
  relay.emplace(server.port, std::to_string(port));
  await({{"b", "2"}, {"c", "3"}});
  server.erase("/p/b");
  await({{"c", "3"}});

  EXPECT_EQ(seen.size(), 4);
  const std::string text = log.text();
  EXPECT_THAT(text, HasSubstr("goes on"));
  EXPECT_THAT(text, HasSubstr("tried again"));
  EXPECT_EQ(text.find("tried again"), text.rfind("tried again"));
}

TEST_F(Mirrors, LeaveAMemberWhoseLinkHasGoneSilent) {
  const EtcdServer server;
  Relay relay(server.port);
  follow({server.url(relay.port()), server.url()});
  put_and_await(server);
  relay.holds_replies = true;
  server.erase("/p/a");
  await({});
}

TEST_F(Mirrors, NoticeASilentWatchThoughItsMemberAnswersCalls) {
  const EtcdServer server;
  Relay relay(server.port);
  follow({server.url(relay.port())});
  put_and_await(server);
  const LogCapture log;
  relay.forget_newest();
  server.erase("/p/a");
  await({});
  EXPECT_THAT(log.text(), HasSubstr("a watch is silent"));
}

TEST_F(Mirrors, KeepAQuietWatchWhileOtherKeysChange) {
  const EtcdServer server;
  Relay relay(server.port);
  follow({server.url(relay.port())});
  put_and_await(server);
  const LogCapture log;
  server.put("/q", "1");
  // Two requests find that the change is elsewhere, and the third is the next probe.
  const int reads = relay.reads;
  turn_until([&] { return relay.reads >= reads + 3; });
  EXPECT_EQ(log.text(), "");
  EXPECT_EQ(seen.size(), 2);
}

TEST_F(Mirrors, LeaveAMemberThatHasLostItsQuorum) {
  EtcdCluster members;
  // It stands for the majority, from which the first member is cut off.
  const EtcdServer majority;
  majority.put("/p/b", "2");
  follow({members[0].url(), majority.url()});
  put_and_await(members[0]);
  const LogCapture log;
  members[1].kill();
  members[2].kill();
  await({{"b", "2"}});
  EXPECT_THAT(log.text(), HasSubstr(members[0].url()));
}

TEST_F(Mirrors, FollowAnEtcdThatComesBackWithALowerRevision) {
  EtcdServer server;
  for (const char* value : {"2", "3", "4"}) {
    server.put("/p/a", value);
  }
  follow({server.url()});
  put_and_await(server);
  server.wipe();
  server.start();
  await({});
  put_and_await(server);
}

}  // namespace
}  // namespace gyre::testing
