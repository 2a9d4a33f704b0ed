#include "net/net_test.hpp"

namespace gyre::testing {
namespace {

using Pipes = NetTest;
using TextPipe = net::Pipe<std::string, std::string_view>;

struct Point {
  int x;
  int y;
};

TEST_F(Pipes, CarryTypedMessagesAndNameAFaultInOne) {
  auto [client, server] = connect_pair();
  net::Pipe points(std::move(server), net::pipeline(net::Lines{}, net::Json<Point, int>{}));
  run(client.write("{\"x\":1,\"y\":2}\n{\"x\":1}\n"));
  EXPECT_EQ(run(points.receive())->y, 2);
  run(points.send(3));
  EXPECT_EQ(error_of(points.receive()).field(), "y");
  EXPECT_EQ(run(client.read_to_end()), "3\n");
}

TEST_F(Pipes, ChangeTheirStagesBetweenMessagesThatArrivedTogether) {
  auto [client, server] = connect_pair();
  run(client.write("binary\n\3a\nb\2{}rest"));
  client.end_output();
  net::Pipe text(std::move(server), net::Lines{});
  EXPECT_EQ(run(text.receive()), "binary");
  text.set_stages(net::LengthPrefix{1});
  EXPECT_EQ(run(text.receive()), "a\nb");
  net::Pipe typed(std::move(text).release(),
                  net::pipeline(net::LengthPrefix{1}, net::Json<Done>{}));
  EXPECT_EQ(run(typed.receive()), Done{});
  EXPECT_EQ(run(typed.socket().read_to_end()), "rest");
}

TEST_F(Pipes, EndQuietlyBetweenMessagesAndLoudlyInsideOne) {
  for (const std::string bytes : {"\1a", "\1a\2b"}) {
    auto [client, server] = connect_pair();
    run(client.write(bytes));
    client.end_output();
    net::Pipe frames(std::move(server), net::LengthPrefix{1});
    EXPECT_EQ(run(frames.receive()), "a");
    if (bytes.size() == 2) {
      EXPECT_EQ(run(frames.receive()), std::nullopt);
    } else {
      EXPECT_THAT(error_of(frames.receive()).message(), HasSubstr("inside a message"));
    }
  }
}

TEST_F(Pipes, WithHeartbeatsOutliveQuietButNotADeadPeer) {
  const auto stages =
      net::pipeline(net::Lines{}, net::Heartbeat{.interval = 30ms, .timeout = 400ms});
  auto [client, server] = connect_pair();
  net::Pipe left(std::move(client), stages);
  net::Pipe right(std::move(server), stages);
  EXPECT_THAT(error_of(timeout(900ms, left.receive())).message(), HasSubstr("deadline has passed"));
  run(left.send("still here"));
  EXPECT_EQ(run(right.receive()), "still here");
  const net::Socket mute = std::move(right).release();
  EXPECT_THAT(error_of(left.receive()).message(), HasSubstr("sent nothing for 400ms"));
}

TEST_F(Pipes, StopReadingAPeerThatPingsAndNeverReads) {
  Client client = raw_client(serve([](net::Socket socket) -> Step<> {
    net::Pipe pipe(std::move(socket),
                   net::pipeline(net::Lines{}, net::Heartbeat{.pong = std::string(100, 'p')}));
    co_await pipe.receive();
  }));
  std::string pings;
  while (pings.size() < 50'000) {
    pings += "PING\n";
  }
  std::string_view rest;
  for (int refusals = 0; refusals < 100 && !client.was_reset(); turn()) {
    rest = rest.empty() ? pings : rest;
    const std::size_t sent = client.try_send(rest);
    rest.remove_prefix(sent);
    refusals = sent == 0 ? refusals + 1 : 0;
  }
  std::size_t answered = 0;
  turn_until(
      [&] { return (answered += client.try_read().size()) > 70'000'000 || client.has_ended(); });
  EXPECT_FALSE(client.has_ended());
}

struct Recorder {
  std::vector<std::string>* events;

  void on_open(TextPipe& pipe) const { pipe.post("welcome"); }
  void on_message(TextPipe& pipe, const std::string& line) const {
    events->push_back(line);
    if (line == "big") {
      pipe.post(std::string(1'000'000, 'b'));
    } else if (line == "pause") {
      pipe.pause();
    } else if (line == "quit") {
      pipe.finish();
    } else if (line == "throw") {
      throw Error(Code::conflict, "as asked");
    }
  }
  void on_close(TextPipe& /*pipe*/) const { events->emplace_back("closed"); }
};

TEST_F(Pipes, HandMessagesToAnEventHandlerThatCanPauseAndFinish) {
  auto [client, server] = connect_pair();
  std::vector<std::string> events;
  TextPipe pipe(std::move(server), net::Lines{});
  const auto handling = launch(loop, pipe.handle(Recorder{&events}));
  run(client.write("a\npause\nb\nquit\nunseen\n"));
  EXPECT_EQ(run(client.read()), "welcome\n");
  turn_until([&] { return events.size() == 2; });
  run(sleep(10ms));
  EXPECT_THAT(events, ElementsAre("a", "pause"));
  pipe.resume();
  handling->result();
  EXPECT_THAT(events, ElementsAre("a", "pause", "b", "quit", "closed"));
  EXPECT_EQ(run(pipe.receive()), "unseen");
}

TEST_F(Pipes, PassAHandlersExceptionToWhoeverAwaitsIt) {
  auto [client, server] = connect_pair();
  std::vector<std::string> events;
  run(client.write("throw\nunseen\n"));
  EXPECT_EQ(error_of(net::handle(std::move(server), net::Lines{}, Recorder{&events})).message(),
            "as asked");
  EXPECT_THAT(events, ElementsAre("throw", "closed"));
}

TEST_F(Pipes, HoldMessagesBackFromAHandlerWhoseRepliesAreNotRead) {
  std::vector<std::string> events;
  {
    auto [client, server] = connect_pair();
    const auto handling =
        launch(loop, net::handle(std::move(server), net::Lines{}, Recorder{&events}));
    for (int count = 0; count < 100; ++count) {
      run(client.write("big\n"));
    }
    client.end_output();
    run(sleep(100ms));
    EXPECT_LT(events.size(), 50U);
    std::size_t received = 0;
    while (received < 100'000'000) {
      received += run(client.read()).size();
    }
    handling->result();
  }
  EXPECT_EQ(events.size(), 101U);
}

// Doubles each byte on the way out, and takes one of each pair on the way in.
struct Stutter final : Filter {
  void decode(std::string_view& input, Buffer& plain, Buffer& /*wire*/) override {
    for (; input.size() >= 2; input.remove_prefix(2)) {
      plain.push_back(input[0]);
    }
  }
  void encode(Buffer& plain, Buffer& wire) override {
    for (const char byte : plain.view()) {
      wire.append(std::string(2, byte));
    }
    plain.clear();
  }
};

TEST_F(Pipes, ApplyANewFilterToExactlyWhatFollowsIt) {
  struct Upgrader {
    void on_message(TextPipe& pipe, const std::string& line) const {
      pipe.post(line);
      pipe.socket().push(std::make_unique<Stutter>());
    }
  };
  Client client = raw_client(serve(
      [](net::Socket socket) { return net::handle(std::move(socket), net::Lines{}, Upgrader{}); }));
  const std::string bytes = "a\nbb\n\ncccc\n\n\n\n";
  client.send(bytes.substr(0, 9));
  EXPECT_EQ(client.read(6), bytes.substr(0, 6));
  client.send(bytes.substr(9));
  EXPECT_EQ(client.read(8), bytes.substr(6));
}

}  // namespace
}  // namespace gyre::testing
