// Caches, schedules, and idempotency keys in memory: what workers keep or do between them.

#include <gyre/core/wait_queue.hpp>

#include "support/log_capture.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"

// Outside gyre::testing, which would be part of the names that settings and messages use.
namespace {

using namespace gyre;
using namespace std::chrono_literals;

struct Shelf {
  int price = 1;
  int loads = 0;
  bool is_slow = false;
  WaitQueue slow_loads;

  Step<std::string> read(const std::string& item) {
    ++loads;
    const int found = price;
    if (is_slow) {
      co_await WaitQueue::Place(slow_loads);
    }
    if (found < 0) {
      throw Error(Code::unavailable, "the shelf is away");
    }
    co_return item + std::to_string(found);
  }
};
std::optional<Shelf> shelf;

struct LoadLabel {
  static constexpr gyre::CacheOptions options{.ttl = 1min, .stale = 10min};

  gyre::Step<std::string> operator()(std::string item) const {
    co_return co_await shelf->read(item);
  }
};

struct ShowLabel {
  gyre::Cache<LoadLabel> labels;

  struct Request {
    std::string item;
  };

  gyre::Step<std::string> operator()(const Request& request) const {
    return labels.get(request.item);
  }
};

struct LoadFibonacci {
  Cache<LoadFibonacci> earlier;

  Step<std::int64_t> operator()(int n) const;
};

Step<std::int64_t> LoadFibonacci::operator()(int n) const {
  if (n < 2) {
    co_return n;
  }
  co_return co_await earlier.get(n - 1) + co_await earlier.get(n - 2);
}

void label_module(App& app) {
  app.cmd<ShowLabel>("GET /{item}");
}

}  // namespace

namespace gyre::testing {
namespace {

class Caches : public ServiceTest {
 protected:
  Caches() { shelf.emplace(); }

  Cache<LoadLabel> labels(unsigned worker = 0) { return handle<Cache<LoadLabel>>(worker); }
};

TEST_F(Caches, LoadOnceForManyMissesEvenIfTheFirstIsCancelled) {
  start(label_module);
  shelf->is_slow = true;
  const auto first = launch(loop, labels().get("pen"));
  const auto second = launch(loop, labels().share("pen"));
  first->cancel();
  EXPECT_EQ(first->failure(), Code::cancelled);
  shelf->slow_loads.wake_all();
  EXPECT_EQ(*second->result(), "pen1");
  EXPECT_EQ(get("/pen").body, "pen1");
  EXPECT_EQ(shelf->loads, 1);
  EXPECT_EQ(run(handle<Cache<LoadFibonacci>>().get(80)), 23'416'728'348'467'685);
}

TEST_F(Caches, BeginALoadForAKeyThatIsTriedInVain) {
  start(label_module);
  EXPECT_FALSE(labels().try_share("pen"));
  EXPECT_FALSE(labels().try_share("pen"));
  turn_until([] { return shelf->loads > 0; });
  EXPECT_EQ(*labels().try_share("pen").value(), "pen1");
  EXPECT_EQ(shelf->loads, 1);
}

TEST_F(Caches, ExpireAndKeepNoFailure) {
  start(label_module, "cache.LoadLabel = { ttl = '5ms', stale = '0s', time_limit = '200ms' }");
  EXPECT_EQ(run(labels().get("pen")), "pen1");
  run(sleep(10ms));
  shelf->price = -1;
  EXPECT_EQ(error_of(labels().get("pen")).message(), "the shelf is away");
  shelf->price = 2;
  EXPECT_EQ(run(labels().get("pen")), "pen2");
  shelf->is_slow = true;
  EXPECT_EQ(error_of(labels().get("ink")).code(), Code::deadline_exceeded);
}

TEST_F(Caches, ServeAStaleValueWhileItIsRefreshed) {
  const LogCapture log;
  start(label_module, "cache.LoadLabel.ttl = '0s'");
  run(labels().get("pen"));
  shelf->price = 2;
  shelf->is_slow = true;
  EXPECT_EQ(run(labels().get("pen")), "pen1");
  EXPECT_EQ(run(labels().get("pen")), "pen1");
  EXPECT_EQ(shelf->loads, 2);
  shelf->price = -1;
  shelf->is_slow = false;
  shelf->slow_loads.wake_all();
  turn_until(
      [&] { return log.text().contains("the shelf is away") || run(labels().get("pen")).empty(); });
  EXPECT_EQ(run(labels().get("pen")), "pen2");
}

TEST_F(Caches, DropWhatWasUsedLongestAgo) {
  start(label_module, "cache.LoadLabel.size = '4KiB'");
  for (int item = 0; item < 100; ++item) {
    run(labels().get("pen"));
    run(labels().get(std::to_string(item)));
  }
  EXPECT_EQ(shelf->loads, 101);
  run(labels().get("0"));
  EXPECT_EQ(shelf->loads, 102);
}

TEST_F(Caches, AreInvalidatedInEveryWorkerWithTheLoadsUnderWay) {
  start(label_module, "", 3);
  run(all(labels(1).get("pen"), labels(1).get("ink")));
  shelf->is_slow = true;
  const auto early = launch(loop, labels(2).get("pen"));
  turn_until([&] { return shelf->loads == 3; });
  shelf->price = 2;
  shelf->is_slow = false;
  run(labels().invalidate("pen"));
  shelf->slow_loads.wake_all();
  EXPECT_EQ(early->result(), "pen1");
  EXPECT_EQ(run(all(labels(1).get("pen"), labels(2).get("pen"), labels(1).get("ink"))),
            std::tuple("pen2", "pen2", "ink1"));

  destroy_worker(2);
  const auto late_writer = [&]() -> Step<> {
    Context::current().cancel(Code::deadline_exceeded);
    co_await labels().clear();
  };
  error_of(late_writer());
  turn_until([&] { return run(labels(1).get("ink")) == "ink2"; });
  run(labels().clear());
}

TEST_F(Caches, EmptyAtASwap) {
  start(label_module);
  get("/pen");
  shelf->price = 2;
  swap_to(label_module);
  EXPECT_EQ(get("/pen").body, "pen2");
}

std::map<std::string, std::vector<std::int64_t>> ticks;

void note_tick(const std::string& name) {
  ticks[name].push_back(std::chrono::system_clock::now().time_since_epoch() / 50ms);
}

void tidy_up() {
  note_tick("node");
}

void ticking_module(gyre::App& app) {
  app.schedule("tidy", {.every = 1h, .per = gyre::Per::node}, tidy_up);
  app.schedule("own", {.every = 50ms, .per = Per::worker},
               [index = app.worker_index()] { note_tick("worker" + std::to_string(index)); });
  app.schedule("slow", {.every = 50ms}, []() -> Step<> {
    note_tick("slow");
    co_await sleep(120ms);
    throw Error(Code::internal, "it broke");
  });
}

using Schedules = ServiceTest;

TEST_F(Schedules, RunEachTickOnceThroughSwapsAndFailures) {
  const LogCapture log;
  ticks.clear();
  start(ticking_module, "schedule.tidy.every = '50ms'", 3);
  turn_until([&] {
    swap_to(ticking_module);
    run(sleep(20ms));
    return ticks["slow"].size() >= 3;
  });
  // A busy machine may run a tick late, within the period of the next.
  for (const char* name : {"node", "worker0", "worker1", "worker2"}) {
    EXPECT_GE(ticks[name].size(), 3) << name;
    EXPECT_LE(ticks[name].size(), ticks[name].back() - ticks[name].front() + 2) << name;
  }
  EXPECT_GE(ticks["slow"][2] - ticks["slow"][0], 4);
  EXPECT_THAT(log.text(), HasSubstr("it broke"));
  EXPECT_THAT(refusal_of(ticking_module, "schedule.own.every = '0s'"),
              HasSubstr("must be above 0"));
}

struct Till {
  int sum = 0;

  int add(int amount) { return sum += amount; }
};

using IdempotencyKeys = ServiceTest;

TEST_F(IdempotencyKeys, WorkInMemoryToo) {
  start([](App& app) { app.session<Till, &Till::add>(); }, "", 2);
  const auto till = handle<Sessions<Till>>()[key_on(1)];
  EXPECT_EQ(run(all(till.once("a").call<&Till::add>(2), till.call<&Till::add>(1),
                    till.once("a").call<&Till::add>(2))),
            std::tuple(2, 3, 2));
  EXPECT_EQ(error_of(till.once("a").call<&Till::add>(3)).code(), Code::conflict);
  EXPECT_EQ(error_of(till.once(std::string(257, 'a')).call<&Till::add>(3)).code(),
            Code::invalid_argument);
}

}  // namespace
}  // namespace gyre::testing
