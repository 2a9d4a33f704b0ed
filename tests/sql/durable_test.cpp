#include <fmt/core.h>

#include "node/worker.hpp"
#include "sql/sql_test.hpp"
#include "support/log_capture.hpp"
#include "support/relay.hpp"

// Outside gyre::testing, which would be part of the names that settings and messages use.
namespace {

using namespace gyre;
using namespace std::chrono_literals;

struct Payment {
  int cents;
};

struct Wallet {
  gyre::Self self;
  gyre::Log<Payment> payments{{.entries = 1000}};
  int cents = 0;

  int pay(int amount) {
    cents += amount;
    payments.append({amount});
    if (cents < 0) {
      throw gyre::Error(gyre::Code::conflict, "not enough money");  // undoes both
    }
    return cents;
  }

  gyre::Step<gyre::Log<Payment>::Page> history(std::uint64_t after) const {
    return payments.after(after, 100);
  }

  int balance() const { return cents; }
  void close() const { self.erase(); }
  void pay_later(int delay) const { self.timer("later").after<&Wallet::pay>(Duration(delay), 7); }
  void pay_often() const { self.timer("often").every<&Wallet::pay>(10ms, 1); }
  Step<std::vector<std::uint64_t>> numbers(std::uint64_t before, std::uint64_t trim_to) {
    payments.trim(trim_to);
    std::vector<std::uint64_t> found;
    for (const auto& entry : co_await payments.before(before, 3)) {
      found.push_back(entry.number);
    }
    co_return found;
  }
};

struct Blob {
  Bytes data;
  static inline int farewells = 0;

  Bytes swap(Bytes next) { return std::exchange(data, std::move(next)); }
  int size() const { return static_cast<int>(data.data.size()); }
  void on_idle() const { ++farewells; }
};

void wallet_module(gyre::App& app) {
  app.session<Wallet, &Wallet::pay, &Wallet::history, &Wallet::balance, &Wallet::close,
              &Wallet::pay_later, &Wallet::pay_often, &Wallet::numbers>({.durable = true});
  app.session<Blob, &Blob::swap, &Blob::size>({.durable = true});
}

}  // namespace

namespace gyre::testing {
namespace {

class Durable : public SqlTest {
 protected:
  void restart(const std::string& settings = "", unsigned workers = 2,
               void (*module)(App&) = wallet_module) {
    stop();
    start(module, fmt::format("durable.url = '{}'\n{}", url, settings), workers);
  }

  SessionRef<Wallet> wallet(std::string_view key = "ann") {
    return handle<Sessions<Wallet>>()[key];
  }
  SessionRef<Blob> blob(std::string_view key = "b") { return handle<Sessions<Blob>>()[key]; }
  int pay(int amount) { return run(wallet().call<&Wallet::pay>(amount)); }
  std::optional<int> balance() { return run(wallet().call_if_exists<&Wallet::balance>()); }
  std::string stored() const { return ask("SELECT state FROM gyre_sessions"); }
};
INSTANTIATE_TEST_SUITE_P(On, Durable, ::testing::Values("sqlite", "postgresql"), name_of_database);

TEST_P(Durable, StateIsStoredBeforeTheReplyAndOutlastsTheService) {
  restart();
  EXPECT_EQ(balance(), std::nullopt);
  EXPECT_EQ(pay(5), 5);
  EXPECT_EQ(stored(), R"({"cents":5})");
  const Bytes odd{std::string("\0\xff\n", 3)};
  run(blob(odd.data).call<&Blob::swap>(odd));
  restart("", 3);
  EXPECT_EQ(pay(1), 6);
  EXPECT_EQ(run(blob(odd.data).call<&Blob::swap>(Bytes{})), odd);

  restart();
  EXPECT_TRUE(run(wallet().erase()));
  EXPECT_FALSE(run(wallet().erase()));
  EXPECT_EQ(ask("SELECT count(*) FROM gyre_log"), "0");
  EXPECT_EQ(error_of(wallet(std::string(1025, 'k')).call<&Wallet::pay>(1)).code(),
            Code::invalid_argument);
  EXPECT_EQ(run(wallet(std::string(1024, 'k')).call<&Wallet::pay>(1)), 1);
}

TEST_P(Durable, AFailedMethodLeavesNoTraceAmongOthersInItsCommit) {
  restart("session.Blob.max_state = 100");
  EXPECT_EQ(error_of(wallet().call<&Wallet::pay>(-1)).code(), Code::conflict);
  EXPECT_EQ(balance(), std::nullopt);
  const auto first = launch(loop, wallet().call<&Wallet::pay>(5));
  const auto second = launch(loop, wallet().call<&Wallet::pay>(-9));
  const auto third = launch(loop, wallet().call<&Wallet::pay>(2));
  const auto history = run(wallet().call<&Wallet::history>(0));
  EXPECT_EQ(second->failure(), Code::conflict);
  EXPECT_EQ(third->result(), 7);
  ASSERT_EQ(history.size(), 2);
  EXPECT_EQ(history[1].number, 2);
  EXPECT_EQ(history[1].value.cents, 2);

  run(blob().call<&Blob::swap>(Bytes{"abc"}));
  EXPECT_THAT(error_of(blob().call<&Blob::swap>(Bytes{std::string(200, 'x')})).message(),
              HasSubstr("max_state"));
  EXPECT_EQ(run(blob().call<&Blob::size>()), 3);
}

TEST_P(Durable, AnIdempotencyKeyGivesTheFirstReply) {
  restart();
  const auto pay_once = [&](const char* key, int amount = 5) {
    return wallet().once(key).call<&Wallet::pay>(amount);
  };
  EXPECT_EQ(run(all(pay_once("a"), pay_once("a"), pay_once("b"))), std::tuple(5, 5, 10));
  EXPECT_EQ(error_of(pay_once("c", -99)).code(), Code::conflict);
  restart("session.Wallet.remember = '1ms'");
  EXPECT_EQ(run(pay_once("a")), 5);
  EXPECT_THAT(error_of(pay_once("a", 6)).message(), HasSubstr("different request"));
  EXPECT_EQ(run(pay_once("c")), 15);
  run(sleep(5ms));
  EXPECT_EQ(run(pay_once("c")), 20);
  run(wallet().call<&Wallet::close>());
  EXPECT_EQ(run(pay_once("b")), 10);
  EXPECT_EQ(balance(), std::nullopt);
}

TEST_P(Durable, ALogIsPagedTrimmedAndSwept) {
  restart("retention.Wallet.payments.entries = 6");
  for (int count = 0; count < 9; ++count) {
    pay(1);
  }
  const auto numbers = [&](std::uint64_t before, std::uint64_t trim_to = 0) {
    return wallet().call<&Wallet::numbers>(before, trim_to);
  };
  EXPECT_THAT(std::get<1>(run(all(wallet().call<&Wallet::pay>(1), numbers(99)))),
              ElementsAre(8, 9, 10));
  EXPECT_THAT(run(numbers(7)), ElementsAre(5, 6));
  EXPECT_EQ(run(wallet().call<&Wallet::history>(8)).at(0).number, 9);
  EXPECT_THAT(run(numbers(99, 9)), ElementsAre(10));
  EXPECT_EQ(ask("SELECT number FROM gyre_log"), "10");
  EXPECT_THAT(std::get<2>(run(all(wallet().call<&Wallet::close>(), wallet().call<&Wallet::pay>(1),
                                  numbers(99)))),
              ElementsAre(1));

  restart("retention.Wallet.payments.age = '1ms'\nsession.Wallet.remember = '1ms'");
  run(wallet().once("key").call<&Wallet::pay>(1));
  run(sleep(5ms));
  EXPECT_THAT(run(numbers(99)), ElementsAre(1));
  restart();
  turn_until([&] {
    return ask("SELECT count(*) FROM gyre_log UNION ALL SELECT count(*) FROM gyre_receipts") ==
           "1\n0";
  });
}

TEST_P(Durable, TimersFireAfterARestartWithNoCall) {
  restart();
  run(wallet().call<&Wallet::pay_later>(300));
  restart("", 3);
  turn_until([&] { return stored() == R"({"cents":7})"; });
  EXPECT_EQ(ask("SELECT count(wake_at) FROM gyre_sessions"), "0");
  run(wallet().call<&Wallet::pay_often>());
  restart();
  const std::string before = stored();
  turn_until([&] { return stored() != before; });
}

TEST_P(Durable, AnIdleSessionExpiresEvenWhileTheServiceIsDown) {
  Blob::farewells = 0;
  restart("session.Blob.idle = '300ms'");
  run(blob().call<&Blob::swap>(Bytes{"abc"}));
  turn_until([&] { return stored().empty(); });
  run(blob().call<&Blob::swap>(Bytes{"abc"}));
  restart("session.Blob.idle = '300ms'");
  turn_until([&] { return stored().empty(); });
  EXPECT_EQ(Blob::farewells, 2);

  run(blob().call<&Blob::swap>(Bytes{"abc"}));
  restart("session.Blob.idle = '1h'");
  run(sleep(400ms));
  EXPECT_EQ(run(blob().call<&Blob::size>()), 3);
}

TEST_P(Durable, SessionsLeaveMemoryToMakeRoom) {
  restart("session_memory = '64KiB'", 1);
  for (const int expected : {1, 2}) {
    for (int key = 0; key < 150; ++key) {
      ASSERT_EQ(run(wallet(std::to_string(key)).call<&Wallet::pay>(1)), expected);
    }
  }
  EXPECT_LT(session_count(), 150);
}

TEST_P(Durable, AFormerOwnerIsFencedOut) {
  restart();
  pay(1);
  const auto former = set_aside();
  const SessionRef<Wallet> old_wallet =
      App(former.worker->version()).handle<Sessions<Wallet>>()["ann"];
  restart();
  EXPECT_EQ(pay(10), 11);
  EXPECT_THAT(error_of(old_wallet.call<&Wallet::pay>(100)).message(), HasSubstr("taken it over"));
  EXPECT_EQ(ask("SELECT count(*) FROM gyre_log"), "2");
  EXPECT_EQ(run(old_wallet.call<&Wallet::pay>(100)), 111);
}

TEST_P(Durable, WhatCannotBeReadIsRefusedAndKept) {
  restart();
  pay(5);
  run(blob().call<&Blob::swap>(Bytes{"abc"}));
  const auto refusal = [&](const std::string& settings = "", void (*module)(App&) = wallet_module) {
    return error_from([&] { restart(settings, 1, module); }).message();
  };
  EXPECT_THAT(refusal("session.Blob.durable = false"), HasSubstr("between durable and in memory"));
  EXPECT_THAT(refusal("session.Wallet.durable = false"), HasSubstr("only a durable Session"));
  EXPECT_THAT(refusal("", [](App& app) { app.session<Wallet>({.durable = true}); }),
              HasSubstr("Blob is gone"));
  ask(R"(UPDATE gyre_shapes SET shape = '{"":"a struct","euros":"int32"}' WHERE type = 'Wallet')");
  EXPECT_THAT(refusal(), HasSubstr("no longer has euros"));
  ask("DELETE FROM gyre_shapes; UPDATE gyre_sessions SET version = 2 WHERE type = 'Wallet'");
  restart();
  EXPECT_THAT(error_of(wallet().call<&Wallet::pay>(1)).message(), HasSubstr("version 2"));
  EXPECT_EQ(run(blob().call<&Blob::size>()), 3);
  EXPECT_THAT(stored(), HasSubstr(R"({"cents":5})"));
  ask("UPDATE gyre_format SET version = 2");
  EXPECT_THAT(refusal(), HasSubstr("it is in format 2"));
}

// What the first release stored. It has to open for good.
TEST_P(Durable, OpensFormatOne) {
  restart();
  stop();
  const auto bytes = [&](const char* hex) {
    return fmt::format(fmt::runtime(is("sqlite") ? "x'{}'" : "'\\x{}'"), hex);
  };
  ask(fmt::format(
      R"(INSERT INTO gyre_sessions VALUES ('Wallet', {0}, 18476, 1, 1, '{{"cents":5,"spare":1}}', '{{"timers":[{{"name":"later","method":"pay",)"
      R"("arguments":"[7]","due":1,"period":0}}],"logs":{{"payments":{{"first":1,"last":1}}}}}}', 1, 1);)"
      R"(INSERT INTO gyre_log VALUES ('Wallet', {0}, 'payments', 1, 1, 1, '{{"cents":5}}', NULL);)"
      R"(INSERT INTO gyre_receipts VALUES ('Wallet', {0}, {1}, -7456159650614917613, '5', 99999999999999);)"
      R"(INSERT INTO gyre_shapes VALUES ('Wallet', 1, 1, '{{"":"a struct","cents":"int32"}}', 1))",
      bytes("616e6e"), bytes("61")));
  restart();
  turn_until([&] { return stored() == R"({"cents":12,"spare":1})"; });
  EXPECT_EQ(run(wallet().once("a").call<&Wallet::pay>(5)), 5);
  EXPECT_EQ(run(wallet().call<&Wallet::history>(0)).size(), 2);
}

using DurableRemotely = Durable;
INSTANTIATE_TEST_SUITE_P(On, DurableRemotely, ::testing::Values("postgresql"), name_of_database);

TEST_P(DurableRemotely, ACommitInDoubtIsSettledByARetry) {
  const LogCapture quiet;
  Relay relay(server().port);
  url = server().url(name, relay.port());
  restart();
  pay(1);
  // The commit is made slow, so that the link can be cut with it under way.
  ask("CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_sleep(0.3); "
      "RETURN NULL; END$$;"
      "CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON gyre_log INITIALLY DEFERRED FOR EACH ROW "
      "EXECUTE FUNCTION stall()");
  const auto paying = launch(loop, wallet().once("key").call<&Wallet::pay>(5));
  turn_until([&] {
    return ask("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1";
  });
  relay.cut();
  EXPECT_EQ(paying->failure(), Code::outcome_unknown);
  EXPECT_EQ(run(wallet().once("key").call<&Wallet::pay>(5)), 6);

  server().stop();
  EXPECT_EQ(error_of(wallet().call<&Wallet::pay>(1)).code(), Code::unavailable);
  server().start();
  EXPECT_EQ(balance(), 6);
}

}  // namespace
}  // namespace gyre::testing
