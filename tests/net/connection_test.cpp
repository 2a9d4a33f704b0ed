#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <vector>

#include <gyre/net/connection.hpp>

#include "core/simulation.hpp"
#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

static_assert(sizeof(net::Connection) == 152, "this is all that an idle connection costs");

// The clock moves only when a test moves it.
class Shutdown : private Simulation, public LoopTest, private net::Protocol {
 protected:
  Shutdown() : Simulation(1, {}) {}

  void open(std::size_t count) {
    while (count-- > 0) {
      std::array<int, 2> ends{};
      ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
      clients_.emplace_back(ends[0]);
      opened.push_back(&connections.add(Descriptor(ends[1])));
      opened.back()->set_protocol(*this);
    }
  }

  void pass(Duration span) {
    advance(span);
    loop.read_clock();
    loop.turn(loop.now());
  }

  std::size_t count_shutting_down() const {
    return std::ranges::count_if(opened, &net::Connection::is_shutting_down);
  }

  net::Connections connections{loop};
  std::vector<net::Connection*> opened;
  std::vector<net::Connection*> told;

 private:
  std::size_t on_input(net::Connection& /*connection*/, std::span<char> bytes) override {
    return bytes.size();
  }
  void on_shutdown(net::Connection& connection) override { told.push_back(&connection); }

  std::vector<Descriptor> clients_;
};

TEST_F(Shutdown, TellsAllAtOnceWithoutASpread) {
  open(100);
  connections.shut_down();
  EXPECT_EQ(told, opened);
  EXPECT_EQ(count_shutting_down(), 100);
}

TEST_F(Shutdown, TellsOneEachMillisecondWhenThereIsTime) {
  open(100);
  connections.shut_down(forever);
  EXPECT_EQ(told.size(), 1);
  pass(40ms);
  EXPECT_EQ(told.size(), 41);
  EXPECT_EQ(count_shutting_down(), 41);
  pass(1h);
  EXPECT_EQ(told, opened);
}

TEST_F(Shutdown, TellsAllEvenlyWithinAShortSpread) {
  open(100);
  connections.shut_down(10ms);
  pass(5ms);
  EXPECT_EQ(told.size(), 51);
  pass(5ms);
  EXPECT_EQ(told, opened);
}

TEST_F(Shutdown, GoesOnInTurnAsConnectionsComeAndGo) {
  open(4);
  connections.shut_down(1s);
  opened[1]->abort(ECONNABORTED);
  wait_until([&] { return connections.size() == 3; }, [&] { pass(0ms); });
  open(1);
  EXPECT_TRUE(opened[4]->is_shutting_down());
  EXPECT_FALSE(opened[3]->is_shutting_down());
  pass(1s);
  EXPECT_THAT(told, ElementsAre(opened[0], opened[2], opened[3]));
}

TEST_F(Shutdown, DoesNotSpreadConnectionsThatWereMakingWay) {
  open(100);
  connections.make_way();
  told.clear();
  connections.shut_down(1s);
  EXPECT_EQ(told, opened);
  EXPECT_FALSE(opened.back()->should_move());
}

}  // namespace
}  // namespace gyre::testing
