// The code that the manual's pages on networking show.

#include <gyre/net.hpp>

#include "support/service_test.hpp"

namespace {

using namespace std::chrono_literals;
namespace net = gyre::net;
using NetworkManual = gyre::testing::ServiceTest;
using gyre::testing::ElementsAre;

// "NAME payload" on a line. A reply is "+payload", or "-message" for an error.
struct Words {
  using In = net::Command;
  using Out = net::Command;

  net::Command decode(const std::string& line) const {
    const std::size_t space = line.find(' ');
    return {.name = line.substr(0, space),
            .payload = space < line.size() ? line.substr(space + 1) : ""};
  }

  std::string encode(const net::Command& reply) const {
    return (reply.code == gyre::Code::ok ? "+" : "-") + reply.payload;
  }
};

struct Sum {
  int a;
  int b;
};

const auto frames = net::pipeline(net::LengthPrefix{}, net::Heartbeat{}, net::CommandFrames{});

void protocols(gyre::App& app) {
  app.commands("maths", frames).on(1, [](Sum sum) { return sum.a + sum.b; });

  app.commands("words", net::pipeline(net::Lines{}, Words{}))
      .on("ECHO", [](gyre::Incoming incoming) { return incoming.payload(); });
}

gyre::Step<int> add(std::string target) {
  net::CommandClient client(co_await net::connect(target), frames);
  co_return co_await client.call<int>(1, Sum{2, 3});
}

gyre::Step<std::string> ask(net::Pool<net::Socket>& pool, std::string question) {
  co_return co_await pool.use([&](net::Socket& socket) -> gyre::Step<std::string> {
    co_await socket.write(question);
    co_return co_await socket.read_exactly(3);
  });
}

TEST_F(NetworkManual, Protocols) {
  start(protocols, "listener.maths.listen = '0'\nlistener.words.listen = '0'");
  EXPECT_EQ(run(add(address(0).to_string())), 5);

  const std::string target = address(1).to_string();
  net::Pool<net::Socket> pool([target] { return net::connect(target); }, {.max_size = 4});
  EXPECT_EQ(run(ask(pool, "ECHO a\n")), "+a\n");
}

TEST_F(NetworkManual, Tester) {
  net::StageTester stages(net::pipeline(net::Lines{}, net::Heartbeat{}));
  EXPECT_THAT(stages.receive("hel"), ElementsAre());
  EXPECT_THAT(stages.receive("lo\r\n"), ElementsAre("hello"));
  stages.advance(15s);
  EXPECT_EQ(stages.take_sent(), "PING\n");
}

}  // namespace
