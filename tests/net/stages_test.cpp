#include <random>

#include <gyre/net.hpp>

#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

using namespace std::string_literals;
using net::StageTester;
using Format = net::Compressed::Format;

// Sends random messages through the stages, and reads them back from random pieces of the bytes.
// Then the same with damaged bytes, which may give anything but a crash.
template <class Stages>
void expect_round_trips(const Stages& stages, std::string_view alphabet) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    StageTester sender(stages);
    std::vector<std::string> sent(random() % 8);
    for (std::string& message : sent) {
      message.resize(random() % 200);
      std::ranges::generate(message, [&] { return alphabet[random() % alphabet.size()]; });
      sender.send(message);
    }
    std::string wire = sender.take_sent();
    StageTester receiver(stages);
    std::vector<std::string> received;
    for (std::string_view rest = wire; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + (random() % 40));
      std::ranges::move(receiver.receive(piece), std::back_inserter(received));
      rest.remove_prefix(piece.size());
    }
    ASSERT_TRUE(receiver.end_input().empty());
    ASSERT_EQ(received, sent);

    wire.insert(random() % (wire.size() + 1), 1, static_cast<char>(random()));
    try {
      receiver.receive(wire);
    } catch (const Error& error) {
      ASSERT_TRUE(is_client_fault(error.code())) << error.what();
    }
  }
}

TEST(Stages, GiveBackWhatWasSentHoweverTheBytesAreSplit) {
  const std::string any_byte = "ab\r\n\0\xff"s;
  expect_round_trips(net::Lines{}, "ab \t\xff");
  expect_round_trips(net::Lines{.sends_crlf = true}, "ab");
  expect_round_trips(net::Delimited{"<|>"}, "<>a\n");
  for (const unsigned bytes : {1, 2, 3, 8}) {
    expect_round_trips(net::LengthPrefix{bytes}, any_byte);
    expect_round_trips(net::LengthPrefix{bytes, std::endian::little}, any_byte);
  }
  for (const Format format : {Format::zstd, Format::gzip}) {
    expect_round_trips(
        net::pipeline(net::LengthPrefix{}, net::Compressed{format}, net::Heartbeat{}), any_byte);
  }
}

TEST(Stages, WriteTheBytesThatTheirFormatsSay) {
  StageTester big(net::LengthPrefix{2});
  big.send("abc");
  EXPECT_EQ(big.take_sent(), "\0\3abc"s);
  StageTester little(net::LengthPrefix{2, std::endian::little});
  little.send("abc");
  EXPECT_EQ(little.take_sent(), "\3\0abc"s);

  StageTester commands(net::pipeline(net::LengthPrefix{1}, net::CommandFrames{}));
  commands.send({"258", 5, Code::not_found, "p"});
  const std::string frame = "\x08\1\2\0\0\0\5\4p"s;
  EXPECT_EQ(commands.take_sent(), frame);
  const net::Command read = commands.receive(frame).at(0);
  EXPECT_EQ(std::tie(read.name, read.id, read.code, read.payload),
            std::tuple("258", 5, Code::not_found, "p"));
  EXPECT_EQ(error_from([&] { commands.send({"move"}); }).code(), Code::internal);
  EXPECT_EQ(error_from([&] { commands.receive("\1x"); }).code(), Code::invalid_argument);

  // What `printf hi | gzip -n` writes.
  StageTester gzip(net::pipeline(net::LengthPrefix{1}, net::Compressed{Format::gzip}));
  EXPECT_THAT(gzip.receive("\x16\x1f\x8b\x08\0\0\0\0\0\0\3\xcb\xc8\4\0\xac\x2a\x93\xd8\2\0\0\0"s),
              ElementsAre("hi"));
}

TEST(Stages, TakeLinesAsPeopleTypeThem) {
  StageTester lines(net::Lines{});
  EXPECT_THAT(lines.receive("unix\nwindows\r\n\nlast"), ElementsAre("unix", "windows", ""));
  EXPECT_THAT(lines.end_input(), ElementsAre("last"));
}

TEST(Stages, RefuseToSendTextThatWouldBecomeFraming) {
  EXPECT_THAT(error_from([] { StageTester(net::Lines{}).send("a\nQUIT"); }).message(),
              HasSubstr("line break"));
  EXPECT_THAT(error_from([] { StageTester(net::Delimited{"||"}).send("a|"); }).message(),
              HasSubstr("delimiter"));
  EXPECT_THAT(error_from([] {
                StageTester(net::pipeline(net::Lines{}, net::Heartbeat{})).send("PING");
              }).message(),
              HasSubstr("ping"));
  EXPECT_EQ(
      error_from([] { StageTester(net::LengthPrefix{1}).send(std::string(256, 'x')); }).code(),
      Code::too_large);
}

TEST(Stages, RefuseAMessageThatIsTooLargeBeforeItHasArrived) {
  const auto expect_refusal = [](auto stages, const std::string& bytes) {
    EXPECT_EQ(error_from([&] { StageTester(stages).receive(bytes); }).code(), Code::too_large);
  };
  EXPECT_THAT(StageTester(net::Lines{.max_size = 3}).receive("abc\r\n"), ElementsAre("abc"));
  expect_refusal(net::Lines{.max_size = 3}, "abcd\n");
  expect_refusal(net::Lines{.max_size = 3}, "abcde");
  expect_refusal(net::Delimited{";", 3}, "abcd");
  expect_refusal(net::LengthPrefix{8}, std::string(8, '\xff'));
  for (const Format format : {Format::zstd, Format::gzip}) {
    const auto limited_to = [&](std::size_t size) {
      return net::pipeline(net::LengthPrefix{}, net::Compressed{format, size});
    };
    StageTester sender(limited_to(1'000'000));
    sender.send(std::string(1'000'000, '0'));
    const std::string bomb = sender.take_sent();
    EXPECT_LT(bomb.size(), 10'000U);
    EXPECT_EQ(sender.receive(bomb).at(0).size(), 1'000'000U);
    expect_refusal(limited_to(999'999), bomb);
  }
}

TEST(Stages, SayWhenTheInputEndsInsideAMessage) {
  StageTester frames(net::LengthPrefix{1});
  frames.receive("\5abc");
  EXPECT_THAT(error_from([&] { frames.end_input(); }).message(), HasSubstr("inside a message"));
}

TEST(Stages, KeepAQuietPeerAliveAndGiveUpOnASilentOne) {
  StageTester stages(net::pipeline(net::Lines{}, net::Heartbeat{.interval = 10s, .timeout = 35s}));
  stages.advance(9s);
  EXPECT_EQ(stages.take_sent(), "");
  stages.advance(1s);
  EXPECT_EQ(stages.take_sent(), "PING\n");
  EXPECT_THAT(stages.receive("PONG\nPING\nhello\n"), ElementsAre("hello"));
  EXPECT_EQ(stages.take_sent(), "PONG\n");
  stages.advance(34s);
  EXPECT_EQ(stages.take_sent(), "PING\nPING\nPING\n");
  EXPECT_EQ(error_from([&] { stages.advance(1s); }).code(), Code::deadline_exceeded);
}

}  // namespace
}  // namespace gyre::testing
