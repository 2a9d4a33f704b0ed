#include "cluster/registration.hpp"

#include "support/etcd_server.hpp"
#include "support/log_capture.hpp"
#include "support/loop_test.hpp"
#include "support/relay.hpp"

namespace gyre::testing {
namespace {

using cluster::LeaseId;
using cluster::Registration;

class Registrations : public LoopTest {
 protected:
  /// Returns once the keys are written.
  void enrol(std::vector<std::string> urls, Duration time_to_live, LeaseId inherited = 0) {
    registration.reset();
    observer.emplace(cluster::EtcdOptions{{urls.back()}});
    etcd.emplace(cluster::EtcdOptions{std::move(urls)});
    const auto on_lease = [this] {
      if (leases.empty() || leases.back() != registration->lease()) {
        leases.push_back(registration->lease());
      }
    };
    const auto give_keys = [this](LeaseId) {
      ++askings;
      return keys;
    };
    registration.emplace(loop, *etcd, time_to_live, inherited,
                         Registration::Hooks{on_lease, give_keys});
    await_keys();
  }

  cluster::Entries stored() { return run(observer->list("")).entries; }

  void await_keys() {
    turn_until([this] {
      return std::ranges::equal(stored(), keys, [this](const auto& found, const auto& wanted) {
        return found.first == wanted.first && found.second.value == wanted.second &&
               found.second.lease != 0 && found.second.lease == registration->lease();
      });
    });
  }

  /// One that was sent after this was called.
  void await_renewal(Duration time_to_live) {
    const TimePoint now = Clock::now();
    turn_until([&] { return registration->held_until() > now + time_to_live; });
  }

  Registration::Keys keys{{"/a", "1"}};
  int askings = 0;
  /// Each that `on_lease` has told of.
  std::vector<LeaseId> leases;
  /// It calls the last of the URLs.
  std::optional<cluster::Etcd> observer;
  std::optional<cluster::Etcd> etcd;
  std::optional<Registration> registration;
};

TEST_F(Registrations, WriteTheDifferenceInOneTransaction) {
  const EtcdServer server;
  keys = {{"/a", "1"}, {"/b", "2"}, {"/c", "3"}};
  enrol({server.url()}, 30s);
  EXPECT_GT(registration->held_until(), Clock::now());
  EXPECT_LT(registration->held_until(), Clock::now() + 30s);

  keys = {{"/a", "1"}, {"/b", "4"}, {"/d", "5"}};
  registration->refresh();
  await_keys();
  const LeaseId lease = registration->lease();
  EXPECT_EQ(stored(), (cluster::Entries{{"/a", {"1", 2, 2, lease}},
                                        {"/b", {"4", 2, 3, lease}},
                                        {"/d", {"5", 3, 3, lease}}}));
}

TEST_F(Registrations, LearnOfALeaseThatExpiredInAnOutageAndMakeTheKeysAgain) {
  const EtcdServer server;
  Relay relay(server.port);
  enrol({server.url(relay.port())}, 2s);
  const LeaseId first = registration->lease();
  observer.emplace(cluster::EtcdOptions{{server.url()}});
  relay.holds_requests = true;
  turn_until([&] { return stored().empty(); });
  EXPECT_LT(registration->held_until(), Clock::now());

  relay.holds_requests = false;
  await_keys();
  EXPECT_THAT(leases, ElementsAre(first, 0, Not(first)));
}

TEST_F(Registrations, LoseNothingWhenTheirMemberIsTheLeaderAndRestarts) {
  EtcdCluster members;
  const std::size_t leader = members.leader();
  enrol({members[leader].url(), members[(leader + 1) % 3].url(), members[(leader + 2) % 3].url()},
        5s);
  const cluster::Entries before = stored();
  members[leader].kill();
  await_renewal(5s);
  members[leader].start();
  EXPECT_EQ(members[leader].get("/a"), "1");
  EXPECT_EQ(stored(), before);
  EXPECT_EQ(leases.size(), 1);
}

TEST_F(Registrations, LoseNothingWhenTheirMemberGoesSilent) {
  const EtcdServer server;
  Relay relay(server.port);
  enrol({server.url(relay.port()), server.url()}, 4s);
  const cluster::Entries before = stored();
  relay.holds_requests = true;
  await_renewal(4s);
  EXPECT_EQ(stored(), before);
  EXPECT_EQ(leases.size(), 1);
}

TEST_F(Registrations, AreNotUndoneByAWriteThatLandsLate) {
  const EtcdServer server;
  Relay relay(server.port);
  enrol({server.url(relay.port()), server.url()}, 600s);

  // The read gets through, and the write is held on its way.
  keys = {{"/a", "old"}, {"/b", "old"}};
  const int reads = relay.reads;
  const int asked = askings;
  registration->refresh();
  // Until then, it may be waiting for the reply to its first write.
  turn_until([&] { return askings > asked; });
  relay.holds_replies = true;
  turn_until([&] { return relay.reads > reads; });
  relay.holds_requests = true;
  relay.holds_replies = false;
  turn_until([&] { return server.get("/a") == "old"; });
  keys = {{"/a", "new"}};
  registration->refresh();
  await_keys();

  const cluster::Entries before = stored();
  const std::string applied = server.applied_index();
  relay.forget_newest();
  turn_until([&] { return server.applied_index() != applied; });
  EXPECT_EQ(stored(), before);
}

TEST_F(Registrations, GoOnWithAnInheritedLeaseUnlessItIsGone) {
  const EtcdServer server;
  enrol({server.url()}, 30s);
  const LeaseId first = registration->lease();
  keys = {{"/a", "2"}};
  enrol({server.url()}, 30s, first);
  EXPECT_THAT(leases, ElementsAre(first));
  EXPECT_EQ(stored().at("/a").created, 2);

  run(observer->revoke(first));
  enrol({server.url()}, 30s, first);
  EXPECT_THAT(leases, ElementsAre(first, 0, Not(first)));
}

TEST_F(Registrations, LearnFromAWriteThatTheLeaseIsGone) {
  const EtcdServer server;
  enrol({server.url()}, 600s);
  const LeaseId first = registration->lease();
  run(observer->revoke(first));
  registration->refresh();
  await_keys();
  EXPECT_THAT(leases, ElementsAre(first, 0, Not(first)));
}

TEST_F(Registrations, RevokeTheOldLeaseWhenTheyStartOver) {
  const EtcdServer server;
  enrol({server.url()}, 600s);
  const LeaseId first = registration->lease();
  registration->start_over();
  EXPECT_THAT(leases, ElementsAre(first, 0));
  await_keys();
  EXPECT_GT(stored().at("/a").created, 2);
  EXPECT_FALSE(run(observer->renew(first)));
}

TEST_F(Registrations, MakeNothingAgainAfterTheyWithdraw) {
  const EtcdServer server;
  enrol({server.url()}, 30s);
  run(registration->withdraw());
  const int asked = askings;
  registration->refresh();
  registration->start_over();
  EXPECT_TRUE(stored().empty());
  EXPECT_THAT(leases, ElementsAre(Not(0), 0));
  EXPECT_EQ(askings, asked);
  EXPECT_THAT(server.post("lease/leases", "{}"), Not(HasSubstr("leases")));
}

TEST_F(Registrations, GiveUpWithdrawingFromAnEtcdThatIsSilent) {
  const EtcdServer server;
  Relay relay(server.port);
  enrol({server.url(relay.port())}, 30s);
  relay.holds_requests = true;
  const LogCapture log;
  run(registration->withdraw());
  EXPECT_EQ(registration->lease(), 0);
  EXPECT_THAT(log.text(), HasSubstr("will expire by itself"));
}

}  // namespace
}  // namespace gyre::testing
