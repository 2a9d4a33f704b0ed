#include <gyre/coordination.hpp>

#include "support/started.hpp"

namespace gyre::testing {
namespace {

using Channels = LoopTest;

TEST_F(Channels, MakeSendersWaitInOrderWhileFull) {
  Channel<int> channel(1);
  run(channel.send(1));
  const Started second(loop, channel.send(2));
  const Started third(loop, channel.send(3));
  turn();
  EXPECT_FALSE(second.has_finished());
  EXPECT_EQ(channel.try_receive(), 1);
  EXPECT_FALSE(channel.try_send(4));
  EXPECT_EQ(run(channel.receive()), 2);
  EXPECT_EQ(run(channel.receive()), 3);
  EXPECT_EQ(channel.try_receive(), std::nullopt);
}

TEST_F(Channels, LeaveARefusedItemWithItsSender) {
  Channel<std::unique_ptr<int>> channel(1);
  EXPECT_TRUE(channel.try_send(std::make_unique<int>(1)));
  std::array items{std::make_unique<int>(2)};
  EXPECT_FALSE(channel.try_send(std::move(items[0])));
  EXPECT_NE(items[0], nullptr);
}

TEST_F(Channels, NeedACapacity) {
  EXPECT_THAT(error_from([] { Channel<int>(0); }).message(), HasSubstr("at least 1"));
}

TEST_F(Channels, WhenClosedFailSendersAndLetReceiversDrain) {
  Channel<int> channel(1);
  run(channel.send(1));
  Started blocked(loop, channel.send(2));
  channel.close();
  EXPECT_EQ(blocked.failure(), Code::unavailable);
  EXPECT_EQ(run(channel.receive()), 1);
  EXPECT_EQ(run(channel.receive()), std::nullopt);
  EXPECT_FALSE(channel.try_send(3));
}

TEST_F(Channels, PassOnTheItemOfAWokenReceiverThatGoesEvenAfterClosing) {
  Channel<int> channel(1);
  auto destroyed = launch(loop, channel.receive());
  Started cancelled(loop, channel.receive());
  Started served(loop, channel.receive());
  Started ended(loop, channel.receive());
  EXPECT_TRUE(channel.try_send(7));
  channel.close();
  destroyed.reset();
  cancelled.cancel();
  EXPECT_EQ(served.result(), 7);
  EXPECT_EQ(ended.result(), std::nullopt);
}

TEST_F(Channels, LoseNothingToTheLoserOfAny) {
  Channel<int> left(1);
  Channel<int> right(1);
  Started either(loop, any(left.receive(), right.receive()));
  turn();
  EXPECT_TRUE(left.try_send(1) && right.try_send(2));
  EXPECT_EQ(either.result(), 1);
  EXPECT_EQ(right.try_receive(), 2);
}

TEST_F(Channels, MayBeDestroyedWithWaiters) {
  auto empty = std::make_unique<Channel<std::string>>(1);
  auto full = std::make_unique<Channel<std::string>>(1);
  run(full->send("unread"));
  Started receiver(loop, empty->receive());
  Started sender(loop, full->send("unsent"));
  empty.reset();
  full.reset();
  EXPECT_EQ(receiver.result(), std::nullopt);
  EXPECT_EQ(sender.failure(), Code::unavailable);
}

TEST_F(Channels, DeliverExactlyWhatWasSentInOrderUnderRandomCancellation) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::size_t capacity = 1 + (seed % 4);
    Channel<int> channel(capacity);
    std::vector<int> sent;
    std::vector<int> received;
    const auto send = [&](int item) -> Step<> {
      co_await channel.send(item);
      sent.push_back(item);
    };
    const auto receive = [&]() -> Step<> {
      if (const std::optional<int> item = co_await channel.receive()) {
        received.push_back(*item);
      }
    };
    Crowd crowd;
    for (int item = 0; item < 400; ++item) {
      crowd.push_back(launch(loop, random() % 2 == 0 ? send(item) : receive()));
      disturb(loop, crowd, random);
      ASSERT_LE(channel.size(), capacity);
    }
    channel.close();
    turn_until([&] { return have_finished(crowd); });
    while (const std::optional<int> item = channel.try_receive()) {
      received.push_back(*item);
    }
    EXPECT_EQ(received, sent);
    EXPECT_FALSE(sent.empty());
  }
}

}  // namespace
}  // namespace gyre::testing
