#include "net/net_test.hpp"

namespace gyre::testing {
namespace {

struct Numbered {
  int number;
  std::shared_ptr<int> token;
};

class Pools : public NetTest {
 protected:
  net::Pool<Numbered> make(const net::PoolOptions& options) {
    return net::Pool<Numbered>(
        [this]() -> Step<Numbered> {
          co_await yield();
          if (is_down) {
            throw Error(Code::unavailable, "down");
          }
          co_return Numbered{++opened, token};
        },
        options);
  }

  static Step<int> hold(net::Pool<Numbered>& pool, Duration span) {
    return pool.use([span](Numbered& connection) -> Step<int> {
      co_await sleep(span);
      co_return connection.number;
    });
  }

  long alive() const { return token.use_count() - 1; }

  int opened = 0;
  bool is_down = false;
  std::shared_ptr<int> token = std::make_shared<int>();
};

TEST_F(Pools, OpenOnlyAsManyAsAreNeededUpToTheirSize) {
  auto pool = make({.max_size = 2});
  EXPECT_EQ(run(hold(pool, 0ms)), 1);
  EXPECT_EQ(run(hold(pool, 0ms)), 1);
  EXPECT_EQ(run(all(hold(pool, 100ms), hold(pool, 1ms), hold(pool, 1ms))), std::tuple(1, 2, 2));
  EXPECT_EQ(std::pair(pool.in_use(), pool.idle()), std::pair(0UL, 2UL));
}

TEST_F(Pools, NeverLendAgainAConnectionWhoseUserFailedOrWasCancelled) {
  auto pool = make({.max_size = 1});
  error_of(timeout(20ms, hold(pool, 1h)));
  error_of(pool.use([](Numbered&) -> Step<> {
    co_await yield();
    throw Error(Code::conflict, "halfway");
  }));
  EXPECT_EQ(alive(), 0);
  is_down = true;
  EXPECT_EQ(error_of(hold(pool, 0ms)).message(), "down");
  is_down = false;
  EXPECT_EQ(run(hold(pool, 0ms)), 3);
}

TEST_F(Pools, RefuseCallersByNameWhenTheLineIsFullOrSlow) {
  auto pool = make({.max_size = 1, .max_waiting = 1, .wait_timeout = 200ms});
  const auto holder = launch(loop, hold(pool, 1h));
  const auto waiter = launch(loop, hold(pool, 0ms));
  EXPECT_THAT(error_of(hold(pool, 0ms)).message(), HasSubstr("1 callers are waiting"));
  EXPECT_EQ(waiter->failure(), Code::overloaded);
}

TEST_F(Pools, CloseConnectionsThatAreIdleOrOld) {
  auto idle = make({.max_idle = 10ms});
  run(hold(idle, 0ms));
  turn_until([&] { return alive() == 0; });
  auto aging = make({.max_age = 10ms});
  const auto first = run(hold(aging, 20ms));
  EXPECT_NE(run(hold(aging, 0ms)), first);
}

TEST_F(Pools, ReplaceASocketThatItsServerHasClosed) {
  const std::string target =
      serve([](net::Socket socket) -> Step<> { co_await socket.write(co_await socket.read()); });
  const net::Socket* last = nullptr;
  net::Pool<net::Socket> pool([&] { return net::connect(target); });
  for (int count = 0; count < 3; ++count) {
    EXPECT_EQ(run(pool.use([&](net::Socket& socket) -> Step<std::string> {
                last = &socket;
                co_await socket.write("once");
                co_return co_await socket.read();
              })),
              "once");
    turn_until([&] { return pool.idle() == 0 || !last->is_reusable(); });
  }
}

TEST_F(Pools, KeepTheirBoundAndLoseNoPlaceUnderRandomCancellation) {
  auto pool = make({.max_size = 3});
  std::mt19937 random(1);
  Crowd crowd;
  for (int step = 0; step < 3000; ++step) {
    if (random() % 4 == 0) {
      crowd.push_back(launch(loop, pool.use([](Numbered&) { return yield(); })));
    }
    is_down = random() % 10 == 0;
    disturb(loop, crowd, random);
    ASSERT_LE(alive(), 3);
  }
  turn_until([&] { return have_finished(crowd); });
  EXPECT_EQ(pool.in_use(), 0U);
}

}  // namespace
}  // namespace gyre::testing
