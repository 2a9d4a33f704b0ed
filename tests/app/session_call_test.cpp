#include <map>

#include "support/log_capture.hpp"
#include "support/service_test.hpp"

namespace gyre::testing {
namespace {

struct Entry {
  std::string text;
  std::map<std::string, double> amounts;
};

int running = 0;

struct Ledger {
  Self self;
  Sessions<Ledger> ledgers;
  std::vector<int> numbers;
  bool is_open = false;

  void add(int number) { numbers.push_back(number); }
  const std::vector<int>& list() const { return numbers; }
  Entry echo(const Entry& entry, std::optional<int> /*unused*/) const { return entry; }
  std::string key() const { return self.key(); }
  void refuse() const { throw Error(Code::conflict, "no", "amount"); }
  void open() { is_open = true; }
  void unlisted() {}

  Step<> add_slowly(int number, Duration delay) {
    ++running;
    numbers.push_back(-number);
    co_await sleep(delay);
    numbers.push_back(number);
  }

  Step<bool> await_open() {
    while (!is_open) {
      co_await sleep(1ms);
    }
    co_return true;
  }

  Step<int> relay(std::vector<std::string> keys) {
    if (keys.empty()) {
      co_return 0;
    }
    const std::string next = keys.front();
    keys.erase(keys.begin());
    co_return 1 + co_await ledgers[next].call<&Ledger::relay>(keys);
  }
};

void ledger_module(App& app) {
  running = 0;
  app.session<Ledger, &Ledger::add, &Ledger::list, &Ledger::echo, &Ledger::key, &Ledger::refuse,
              &Ledger::open, &Ledger::add_slowly, interleaved<&Ledger::await_open>,
              &Ledger::relay>();
}

// Every test runs twice: with the Session in the caller's worker, and in another.
class SessionCalls : public ServiceTest, public ::testing::WithParamInterface<unsigned> {
 protected:
  SessionRef<Ledger> open_ledger(std::string_view settings = "") {
    start(ledger_module, settings, 2);
    ledgers = handle<Sessions<Ledger>>();
    return ledgers[key_on(GetParam())];
  }

  bool is_local() const { return GetParam() == 0; }

  Sessions<Ledger> ledgers;
};

INSTANTIATE_TEST_SUITE_P(Owner, SessionCalls, ::testing::Values(0U, 1U));

Step<Code> code_of(Step<> step) {
  try {
    co_await std::move(step);
  } catch (const Error& error) {
    co_return error.code();
  }
  co_return Code::ok;
}

TEST_P(SessionCalls, ReachOneObjectFromEveryWorker) {
  const auto ledger = open_ledger();
  run(ledger.call<&Ledger::add>(1));
  run(handle<Sessions<Ledger>>(1)[key_on(GetParam())].call<&Ledger::add>(2));
  run(ledgers[key_on(GetParam(), 1)].call<&Ledger::add>(3));
  EXPECT_THAT(run(ledger.call<&Ledger::list>()), ElementsAre(1, 2));
}

TEST_P(SessionCalls, CarryStructsAndLargeValues) {
  const auto ledger = open_ledger();
  const Entry entry{std::string(3'000'000, 'x') + "\"é\n", {{"a", 0.1}}};
  const Entry echoed = run(ledger.call<&Ledger::echo>(entry, std::nullopt));
  EXPECT_TRUE(echoed.text == entry.text);
  EXPECT_EQ(echoed.amounts, entry.amounts);
  EXPECT_THAT(error_from([&] { run(ledger.call<&Ledger::echo>(Entry{"\xff"}, 1)); }).message(),
              HasSubstr("UTF-8"));
}

TEST_P(SessionCalls, TakeAnyKeyUpToItsLimit) {
  open_ledger();
  EXPECT_EQ(run(ledgers[42].call<&Ledger::key>()), "42");
  EXPECT_EQ(run(ledgers[""].call<&Ledger::key>()), "");
  run(ledgers[std::string("\xff\0", 2)].call<&Ledger::add>(1));
  EXPECT_FALSE(run(ledgers["\xff"].call_if_exists<&Ledger::list>()));
  run(ledgers[std::string(8192, 'k')].call<&Ledger::add>(1));
  EXPECT_EQ(error_of(ledgers[std::string(8193, 'k')].call<&Ledger::add>(1)).code(),
            Code::invalid_argument);
}

TEST_P(SessionCalls, PassOnTheMethodsError) {
  const Error error = error_of(open_ledger().call<&Ledger::refuse>());
  EXPECT_EQ(error.code(), Code::conflict);
  EXPECT_EQ(error.message(), "no");
  EXPECT_EQ(error.field(), "amount");
}

TEST_P(SessionCalls, ToAMethodThatIsNotListedSayWhatToAdd) {
  EXPECT_THAT(error_of(open_ledger().call<&Ledger::unlisted>()).message(),
              HasSubstr("Ledger::unlisted to app.session"));
}

TEST_P(SessionCalls, RunOneAtATimeAndInOrder) {
  const auto ledger = open_ledger();
  run(all(ledger.call<&Ledger::add_slowly>(1, 20ms), ledger.call<&Ledger::add>(2),
          ledger.call<&Ledger::add_slowly>(3, 1ms), ledger.call<&Ledger::add>(4)));
  EXPECT_THAT(run(ledger.call<&Ledger::list>()), ElementsAre(-1, 1, 2, -3, 3, 4));
}

TEST_P(SessionCalls, PassAnInterleavedMethodWhileItWaits) {
  const auto ledger = open_ledger();
  const auto results = run(all(ledger.call<&Ledger::await_open>(), ledger.call<&Ledger::open>()));
  EXPECT_TRUE(std::get<0>(results));
}

TEST_P(SessionCalls, ThatEraseCancelAnInterleavedMethodAndDoNotWaitBehindIt) {
  const auto ledger = open_ledger();
  const auto wait = [&]() -> Step<> { co_await ledger.call<&Ledger::await_open>(); };
  const auto erase_soon = [&]() -> Step<bool> {
    co_await sleep(20ms);
    co_return co_await ledger.erase();
  };
  EXPECT_EQ(run(all(code_of(wait()), erase_soon())), std::tuple(Code::cancelled, true));
}

TEST_P(SessionCalls, DoNotFailAScopeWhoseOwnerCancelsThem) {
  const auto ledger = open_ledger();
  Scope scope(loop);
  scope.spawn([&] { return ledger.call<&Ledger::add_slowly>(1, 1h); });
  turn_until([] { return running == 1; });
  scope.cancel();
  EXPECT_EQ(run(code_of(scope.join())), Code::ok);
}

TEST_P(SessionCalls, CanLookWithoutCreatingAndCanErase) {
  const auto ledger = open_ledger();
  EXPECT_EQ(run(ledger.call_if_exists<&Ledger::list>()), std::nullopt);
  EXPECT_FALSE(run(ledger.call_if_exists<&Ledger::add>(1)));
  EXPECT_FALSE(run(ledger.erase()));
  EXPECT_EQ(session_count(), 0U);

  const auto [done, before, erased, after, fresh] = run(
      all(ledger.call<&Ledger::add_slowly>(1, 5ms), ledger.call_if_exists<&Ledger::list>(),
          ledger.erase(), ledger.call_if_exists<&Ledger::list>(), ledger.call<&Ledger::list>()));
  EXPECT_THAT(*before, ElementsAre(-1, 1));
  EXPECT_TRUE(erased);
  EXPECT_EQ(after, std::nullopt);
  EXPECT_TRUE(fresh.empty());
}

TEST_P(SessionCalls, BeyondTheMailboxFailByNameAndDoNotRun) {
  const auto ledger = open_ledger("[session.'gyre::testing::Ledger']\nmailbox = 2");
  Scope scope(loop);
  scope.spawn([&] { return ledger.call<&Ledger::add_slowly>(1, 200ms); });
  turn_until([] { return running == 1; });
  const auto codes =
      run(all(code_of(ledger.call<&Ledger::add>(2)), code_of(ledger.call<&Ledger::add>(3)),
              code_of(ledger.call<&Ledger::add>(4))));
  EXPECT_EQ(codes, std::tuple(Code::ok, Code::ok, Code::overloaded));
  EXPECT_THAT(run(ledger.call<&Ledger::list>()), ElementsAre(-1, 1, 2, 3));
}

TEST_P(SessionCalls, ThatAreCancelledFinishIfStartedAndAreWithdrawnIfNot) {
  const auto ledger = open_ledger();
  const auto [started, queued] =
      run(all(code_of(timeout(30ms, ledger.call<&Ledger::add_slowly>(1, 400ms))),
              code_of(timeout(30ms, ledger.call<&Ledger::add>(2)))));
  EXPECT_EQ(started, Code::outcome_unknown);
  EXPECT_EQ(queued, is_local() ? Code::deadline_exceeded : Code::outcome_unknown);
  EXPECT_THAT(run(ledger.call<&Ledger::list>()), ElementsAre(-1, 1));
}

TEST_P(SessionCalls, EndAtTheSessionsOwnTimeLimit) {
  const auto ledger = open_ledger("[session.'gyre::testing::Ledger']\ntime_limit = '10ms'");
  EXPECT_EQ(error_of(ledger.call<&Ledger::add_slowly>(1, 1h)).code(), Code::deadline_exceeded);
  EXPECT_THAT(run(ledger.call<&Ledger::list>()), ElementsAre(-1));
}

TEST_P(SessionCalls, InACycleFailAtOnceByName) {
  const auto ledger = open_ledger();
  const std::string first = key_on(GetParam());
  const std::string second = key_on(1, 1);
  const std::vector<std::string> onward{second, key_on(0, 1)};
  EXPECT_EQ(run(ledger.call<&Ledger::relay>(onward)), 2);
  EXPECT_THAT(error_of(ledger.call<&Ledger::relay>(std::vector{second, first})).message(),
              ::testing::ContainsRegex("cycle.*" + first + ".*" + second + ".*" + first));
}

TEST_P(SessionCalls, ByTheThousandAllArrive) {
  const auto ledger = open_ledger();
  std::vector<Step<>> calls;
  std::vector<int> expected;
  for (int number = 0; number < 5000; ++number) {
    calls.push_back(ledger.call<&Ledger::add>(number));
    expected.push_back(number);
  }
  run(all(std::move(calls)));
  EXPECT_EQ(run(ledger.call<&Ledger::list>()), expected);
}

TEST_F(SessionCalls, ToAWorkerThatEndsFailPromptlyAndSayWhetherTheyMayHaveRun) {
  start(ledger_module, "", 2);
  ledgers = handle<Sessions<Ledger>>();
  const auto doomed = ledgers[key_on(1)];
  Code in_flight = Code::ok;
  Scope scope(loop);
  scope.spawn(
      [&]() -> Step<> { in_flight = co_await code_of(doomed.call<&Ledger::add_slowly>(1, 1h)); });
  turn_until([] { return running == 1; });
  destroy_worker(1);
  run(scope.join());
  EXPECT_EQ(in_flight, Code::outcome_unknown);
  EXPECT_EQ(error_of(doomed.call<&Ledger::add>(1)).code(), Code::unavailable);
  run(ledgers[key_on(0)].call<&Ledger::add>(1));
}

}  // namespace
}  // namespace gyre::testing
