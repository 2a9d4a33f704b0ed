#include "app/session_host.hpp"
#include "node/worker.hpp"
#include "support/log_capture.hpp"
#include "support/service_test.hpp"

namespace {

using namespace gyre;
using namespace gyre::testing;

std::vector<std::string> events;
int failures_to_come = 0;

void fail_if_told() {
  if (failures_to_come > 0) {
    --failures_to_come;
    throw Error(Code::unavailable, "the store is down");
  }
}

struct Cart {
  Self self;
  int items = 0;

  Step<> on_load() {
    co_await sleep(2ms);
    fail_if_told();
    items = 100;
    if (self.key() == "unknown") {
      self.erase();
    }
    events.push_back("load " + self.key());
  }

  Step<> on_idle() {
    events.emplace_back("saving");
    co_await sleep(20ms);
    fail_if_told();
    events.push_back("saved " + std::to_string(items));
  }

  int add() { return ++items; }
};

struct Bell {
  Self self;
  int rings = 0;

  void ring(const std::string& word) {
    events.push_back(word);
    fail_if_told();
  }
  void ring_thrice() {
    if (++rings == 3) {
      self.timer("tick").cancel();
      events.emplace_back("third");
    }
  }
  void ring_in(const std::string& name, Duration delay, const std::string& word) const {
    self.timer(name).after<&Bell::ring>(delay, word);
  }
  void silence(const std::string& name) const { self.timer(name).cancel(); }
  void tick(Duration period) const { self.timer("tick").every<&Bell::ring_thrice>(period); }
  Step<> ring_then_regret() const {
    self.timer("a").after<&Bell::ring>(1ms, "regretted");
    co_await sleep(20ms);
    self.timer("a").cancel();
  }
  int count() const { return rings; }
  int leave() const {
    self.erase();
    return 7;
  }
};

struct Hoard {
  Self self;
  std::vector<std::string> things;

  void keep(std::size_t size) { things.emplace_back(size, 'x'); }
  std::size_t count() const { return things.size(); }
  void keep_many(std::size_t count) { things.resize(count); }
  void drop_all() { things = {}; }
  void drop_all_in(Duration delay) const { self.timer("drop").after<&Hoard::drop_all>(delay); }
};

class SessionLives : public ServiceTest {
 protected:
  void begin(std::string_view settings = "") {
    events.clear();
    failures_to_come = 0;
    start(
        [](App& app) {
          app.session<Cart, &Cart::add>();
          app.session<Bell, &Bell::ring, &Bell::ring_thrice, &Bell::ring_in, &Bell::silence,
                      &Bell::tick, &Bell::ring_then_regret, &Bell::count, &Bell::leave>();
          app.session<Hoard, &Hoard::keep, &Hoard::count, &Hoard::keep_many, &Hoard::drop_all,
                      &Hoard::drop_all_in>();
        },
        settings);
  }

  Step<int> add_to_cart() { return handle<Sessions<Cart>>()["c"].call<&Cart::add>(); }
  SessionRef<Bell> bell() { return handle<Sessions<Bell>>()["b"]; }
  SessionRef<Hoard> hoard(int key) { return handle<Sessions<Hoard>>()[key]; }

  LogCapture log;
};

TEST_F(SessionLives, LoadOnceBeforeTheFirstCalls) {
  begin();
  EXPECT_EQ(run(all(add_to_cart(), add_to_cart())), std::tuple(101, 102));
  EXPECT_THAT(events, ElementsAre("load c"));
}

TEST_F(SessionLives, ThatFailToLoadFailOneCallAndTryAgain) {
  begin();
  failures_to_come = 1;
  EXPECT_EQ(error_of(add_to_cart()).message(), "the store is down");
  EXPECT_EQ(session_count(), 0U);
  EXPECT_EQ(run(add_to_cart()), 101);
}

TEST_F(SessionLives, ThatEraseThemselvesAsTheyLoadAreNotFound) {
  begin();
  EXPECT_EQ(error_of(handle<Sessions<Cart>>()["unknown"].call<&Cart::add>()).code(),
            Code::not_found);
  EXPECT_THAT(events, ElementsAre("load unknown"));
}

TEST_F(SessionLives, WithManySmallPartsStillMeetTheMemoryBoundWhereTheirTimersStillRun) {
  begin("session_memory = '10MiB'");
  run(hoard(0).call<&Hoard::keep_many>(20'000));
  run(hoard(0).call<&Hoard::drop_all_in>(500ms));
  int kept = 0;
  error_from([&] {
    for (; kept < 100; ++kept) {
      run(hoard(0).call<&Hoard::keep>(1'000'000));
    }
  });
  EXPECT_LT(kept, 60);
  turn_until([&] { return run(hoard(0).call<&Hoard::count>()) == 0; });
}

TEST_F(SessionLives, EndWhenIdleAndACallThatComesMeanwhileGetsANewOne) {
  begin("session.Cart.idle = '20ms'");
  run(add_to_cart());
  turn_until([] { return events.back() == "saving"; });
  EXPECT_EQ(run(add_to_cart()), 101);
  EXPECT_THAT(events, ElementsAre("load c", "saving", "saved 101", "load c"));
  turn_until([&] { return session_count() == 0; });
  EXPECT_EQ(worker().runtime().sessions().memory(), 0U);
}

TEST_F(SessionLives, KeepTheirStateIfOnIdleFails) {
  begin("session.Cart.idle = '20ms'");
  run(add_to_cart());
  failures_to_come = 1;
  turn_until([&] { return session_count() == 0; });
  EXPECT_THAT(events, ElementsAre("load c", "saving", "saving", "saved 101"));
  EXPECT_THAT(log.text(), HasSubstr("on_idle"));
}

TEST_F(SessionLives, GoOnWhileTheyAreCalled) {
  begin("session.Cart.idle = '400ms'");
  for (int count = 1; count <= 20; ++count) {
    ASSERT_EQ(run(add_to_cart()), 100 + count);
    run(sleep(40ms));
  }
}

TEST_F(SessionLives, RunOnIdleWhenTheWorkerStops) {
  begin();
  run(add_to_cart());
  worker().close_sessions();
  EXPECT_FALSE(worker().are_sessions_quiet());
  turn_until([&] { return worker().are_sessions_quiet(); });
  EXPECT_EQ(events.back(), "saved 101");
}

TEST_F(SessionLives, HaveNamedTimersThatCanBeReplacedAndCancelled) {
  begin("session.Bell.idle = '1ms'");
  run(all(bell().call<&Bell::ring_in>("a", 5ms, "replaced"),
          bell().call<&Bell::ring_in>("b", 5ms, "cancelled"),
          bell().call<&Bell::ring_in>("a", 150ms, "last"),
          bell().call<&Bell::ring_in>("c", 10ms, "first"), bell().call<&Bell::silence>("b")));
  turn_until([&] { return session_count() == 0; });
  EXPECT_THAT(events, ElementsAre("first", "last"));
}

TEST_F(SessionLives, WithdrawATimersCallThatIsAlreadyInTheMailbox) {
  begin();
  run(bell().call<&Bell::ring_then_regret>());
  run(bell().call<&Bell::ring>("after"));
  EXPECT_THAT(events, ElementsAre("after"));
}

TEST_F(SessionLives, RepeatATimerUntilItIsCancelled) {
  begin();
  run(bell().call<&Bell::tick>(2ms));
  turn_until([] { return !events.empty(); });
  run(sleep(20ms));
  EXPECT_EQ(run(bell().call<&Bell::count>()), 3);
  EXPECT_THAT(error_of(bell().call<&Bell::tick>(0ms)).message(), HasSubstr("at least 1ms"));
}

TEST_F(SessionLives, LogATimersFailure) {
  begin();
  failures_to_come = 1;
  run(bell().call<&Bell::ring_in>("a", 1ms, "word"));
  turn_until([] { return !events.empty(); });
  EXPECT_THAT(log.text(), HasSubstr("the store is down"));
}

TEST_F(SessionLives, CanEraseThemselvesWithTheirTimers) {
  begin();
  const auto results = run(all(bell().call<&Bell::ring_in>("a", 10ms, "ghost"),
                               bell().call<&Bell::leave>(), bell().call_if_exists<&Bell::count>()));
  EXPECT_EQ(results, std::tuple(Done{}, 7, std::nullopt));
  run(sleep(30ms));
  EXPECT_TRUE(events.empty());
}

TEST_F(SessionLives, AreRefusedAtTheMemoryBoundWhileThoseThatExistGoOn) {
  begin("session_memory = '100KiB'");
  int created = 0;
  const Error error = error_from([&] {
    for (; created < 10'000; ++created) {
      run(hoard(created).call<&Hoard::keep>(1));
    }
  });
  EXPECT_EQ(error.code(), Code::overloaded);
  EXPECT_THAT(error.message(), HasSubstr("session_memory"));
  EXPECT_GT(created, 100);
  run(hoard(0).call<&Hoard::keep>(1));
  EXPECT_EQ(run(hoard(0).call<&Hoard::count>()), 2U);
}

TEST_F(SessionLives, ThatMakeWayEndIdlestFirstAtTheMemoryBound) {
  start([](App& app) { app.session<Hoard, &Hoard::keep, &Hoard::count>({.makes_way = true}); },
        "session_memory = '200KiB'");
  for (int key = 1; key <= 10'000; ++key) {
    run(hoard(key).call<&Hoard::keep>(1));
    run(hoard(0).call<&Hoard::count>());
    if (key == 1) {
      run(hoard(0).call<&Hoard::keep>(1));
    }
    loop.turn(Clock::now());
  }
  EXPECT_LE(worker().runtime().sessions().memory(), 200U << 10);
  EXPECT_EQ(run(hoard(0).call<&Hoard::count>()), 1U);
  EXPECT_EQ(run(hoard(1).call_if_exists<&Hoard::count>()), std::nullopt);

  // With no new key, those that grow need room too.
  for (int call = 0; call < 10'000; ++call) {
    run(hoard(10'000 - (call % 100)).call<&Hoard::keep>(100));
    loop.turn(Clock::now());
  }
}

TEST_F(SessionLives, CannotGrowFarPastTheMemoryBoundAndLoseNothingThere) {
  begin("session_memory = '1MiB'");
  std::size_t kept = 0;
  const Error error = error_from([&] {
    for (; kept < 10'000; ++kept) {
      run(hoard(0).call<&Hoard::keep>(1000));
    }
  });
  EXPECT_EQ(error.code(), Code::overloaded);
  EXPECT_THAT(kept, ::testing::AllOf(::testing::Gt(800U), ::testing::Lt(1200U)));
  EXPECT_EQ(run(hoard(0).call<&Hoard::count>()), kept);
  run(hoard(0).erase());
  run(hoard(1).call<&Hoard::keep>(1000));
}

}  // namespace
