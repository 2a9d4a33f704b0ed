#include <gyre/net.hpp>

#include "node/worker.hpp"
#include "support/log_capture.hpp"
#include "support/service_test.hpp"
#include "support/started.hpp"

namespace {

using namespace gyre;
using namespace gyre::testing;

struct Player {
  int position = 0;
  int move(int steps) { return position += steps; }
};

struct Move {
  Sessions<Player> players;

  struct Request {
    std::string player;
    int steps;
  };

  Step<int> operator()(Request request) const {
    co_return co_await players[request.player].call<&Player::move>(request.steps);
  }
};

struct Nap {
  Duration span{0};
};

int napping = 0;
Code woken_by = Code::ok;

Step<std::string> nap(Nap request) {
  ++napping;
  try {
    co_await sleep(request.span);
  } catch (const Error& error) {
    woken_by = error.code();
    throw;
  }
  co_return to_text(request.span);
}

// "NAME payload" on a line, with no ids. A reply is "+payload" or "-message".
struct Words {
  using In = net::Command;
  using Out = net::Command;

  net::Command decode(const std::string& line) const {
    const std::size_t space = std::min(line.find(' '), line.size());
    return {.name = line.substr(0, space),
            .payload = line.substr(std::min(space + 1, line.size()))};
  }
  std::string encode(const net::Command& reply) const {
    return (reply.code == Code::ok ? "+" : "-") + reply.payload;
  }
};

const auto frames = net::pipeline(net::LengthPrefix{}, net::CommandFrames{});

void game_module(App& app) {
  napping = 0;
  woken_by = Code::ok;
  app.session<Player, &Player::move>();
  app.cmd<Move>("POST /move/{player}");
  app.commands("game", frames)
      .on<Move>(1)
      .on(2, nap)
      .on(5,
          []() -> Step<std::string> {
            co_await sleep(20ms);
            co_return std::string().append(10'000'000, 'r');
          })
      .on(3, [] { throw std::runtime_error("a secret"); })
      .on(4, [](Incoming incoming) { return incoming.payload(); }, {.max_body = 10});
  app.commands("words", net::pipeline(net::Lines{}, Words{}))
      .on("NAP", nap)
      .on("WHO", [](Incoming incoming) { return incoming.peer_address().host(); })
      .on("TWO", [] { return "two\nlines"; })
      .on("QUIT",
          [](Incoming incoming) { incoming.after_reply([](auto& pipe) { pipe.finish(); }); })
      .on("SEMI", [](Incoming incoming) {
        incoming.after_reply(
            [](auto& pipe) { pipe.set_stages(net::pipeline(net::Delimited{";"}, Words{})); });
      });
  app.sockets("shout", [](net::Socket socket) -> Step<> {
    net::Pipe lines(std::move(socket), net::Lines{});
    while (const auto line = co_await lines.receive()) {
      co_await lines.send(*line + "!");
    }
  });
  app.datagrams("stats", [](net::Udp& udp, const net::Datagram& datagram) {
    udp.post(datagram.from, std::to_string(std::stoi(datagram.bytes) + 1));
  });
}

class Protocols : public ServiceTest {
 protected:
  enum Listener { http, game, shout, stats, words };

  void begin() {
    start(game_module, R"(
      listen = "0"
      listener.game = { listen = "0", request_timeout = "1s" }
      listener.shout = { listen = "0" }
      listener.stats = { listen = "0", udp = true }
      listener.text = { listen = "0", protocol = "words" })",
          2);
  }

  net::CommandClient client() { return {run(net::connect(address(game).to_string())), frames}; }
  Client raw(Listener listener) {
    return Client(address(listener), [this] { turn(); });
  }

  LogCapture log;
};

TEST_F(Protocols, ServeTheSameCmdAsHttpDoes) {
  begin();
  auto game_client = client();
  const std::string player = key_on(1);
  EXPECT_EQ(run(game_client.call<int>(1, Move::Request{player, 2})), 2);
  EXPECT_EQ(connect().ask("POST", "/move/" + player + "?steps=3").body, "5");
}

TEST_F(Protocols, RunRequestsWithIdsSideBySideUpToABound) {
  begin();
  auto game_client = client();
  const auto slow = launch(loop, game_client.call<std::string>(2, Nap{500ms}));
  EXPECT_EQ(run(game_client.call<std::string>(2, Nap{1ms})), "1ms");
  EXPECT_FALSE(slow->has_finished());
  EXPECT_EQ(slow->result(), "500ms");

  napping = 0;
  std::vector<Step<>> calls(300);
  std::ranges::generate(calls, [&] { return game_client.call(2, Nap{700ms}); });
  const auto many = launch(loop, all(std::move(calls)));
  turn_until([] { return napping >= 256; });
  run(sleep(20ms));
  EXPECT_EQ(napping, 256);
  many->result();
}

TEST_F(Protocols, SendManyLargeRepliesAtOnce) {
  begin();
  auto game_client = client();
  std::vector<Step<>> calls(9);
  std::ranges::generate(calls, [&] { return game_client.call(5); });
  run(all(std::move(calls)));
  EXPECT_TRUE(game_client.is_reusable());
}

TEST_F(Protocols, AnswerEachKindOfErrorAndKeepTheConnection) {
  begin();
  auto game_client = client();
  EXPECT_THAT(error_of(game_client.call(1, R"({"player":"a"})")).message(), HasSubstr("steps"));
  EXPECT_EQ(error_of(game_client.call(99)).code(), Code::not_found);
  EXPECT_EQ(error_of(game_client.call(3)).message(), "internal");
  EXPECT_THAT(log.text(), HasSubstr("a secret"));
  EXPECT_EQ(error_of(game_client.call(4, "eleven bytes")).code(), Code::too_large);
  EXPECT_EQ(error_of(game_client.call(2, Nap{1h})).code(), Code::deadline_exceeded);
  EXPECT_EQ(error_of(game_client.call<int>(4, "text")).code(), Code::internal);
  EXPECT_EQ(run(game_client.call<std::string>(4, "\xff")), "\xff");
}

TEST_F(Protocols, NeverGiveALateReplyToTheNextCall) {
  struct AskingWords : Words {
    net::Command decode(const std::string& line) const { return {.payload = line.substr(1)}; }
    std::string encode(const net::Command& request) const {
      return request.name + " " + request.payload;
    }
  };
  begin();
  net::CommandClient ordered(run(net::connect(address(words).to_string())),
                             net::pipeline(net::Lines{}, AskingWords{}));
  EXPECT_EQ(error_of(timeout(10ms, ordered.call("NAP", Nap{100ms}))).code(), Code::outcome_unknown);
  EXPECT_EQ(run(ordered.call<std::string>("NAP", Nap{1ms})), "1ms");
}

TEST_F(Protocols, CancelACmdWhoseClientResetsAndTellAClientWhoseServerGoes) {
  begin();
  auto leaving = client();
  const auto abandoned = launch(loop, leaving.call(2, Nap{1h}));
  turn_until([] { return napping == 1; });
  leaving.pipe().socket().reset();
  turn_until([] { return woken_by == Code::cancelled; });

  auto staying = client();
  const auto lost = launch(loop, staying.call(2, Nap{1h}));
  turn_until([] { return napping == 2; });
  destroy_worker(0);
  EXPECT_EQ(lost->failure(), Code::outcome_unknown);
  EXPECT_FALSE(staying.is_reusable());
  EXPECT_EQ(error_of(staying.call(2)).code(), Code::unavailable);
}

TEST_F(Protocols, WithoutIdsAnswerInOrderAndCanChangeTheirStages) {
  begin();
  Client text = raw(words);
  text.send("NAP {\"span\":\"30ms\"}\nWHO\nTWO\nSEMI\nNOPE;QUIT;WHO;");
  EXPECT_EQ(text.read_to_end(), "+30ms\n+127.0.0.1\n-internal\n+\n-there is no such command;+;");
}

TEST_F(Protocols, CloseAConnectionThatSendsNonsense) {
  begin();
  Client nonsense = raw(game);
  nonsense.send("GET / HTTP/1.1\r\n\r\n");
  EXPECT_EQ(nonsense.read_to_end(), "");
  turn_until([&] { return connection_count() <= 1; });
}

TEST_F(Protocols, TakeDatagramsAndSurviveABadOne) {
  begin();
  net::Udp udp("0");
  run(udp.send(address(stats), "not a number"));
  run(udp.send(address(stats), "41"));
  EXPECT_EQ(run(udp.receive()).bytes, "42");
  EXPECT_THAT(log.text(), HasSubstr("stoi"));
}

TEST_F(Protocols, DrainBetweenMessages) {
  begin();
  Client idle = raw(shout);
  Client halfway = raw(shout);
  halfway.send("one\ntw");
  EXPECT_EQ(halfway.read_through("\n"), "one!\n");
  auto game_client = client();
  const auto running = launch(loop, game_client.call<std::string>(2, Nap{100ms}));
  turn_until([] { return napping == 1; });

  worker().drain();
  EXPECT_EQ(idle.read_to_end(), "");
  halfway.send("o\n");
  EXPECT_EQ(halfway.read_to_end(), "two!\n");
  EXPECT_EQ(running->result(), "100ms");
  turn_until([&] { return worker().is_drained(); });
}

TEST_F(Protocols, ThatDoNotMatchTheirListenersRefuseTheModule) {
  const auto module = [](App& app) { app.commands("game", frames); };
  const std::string game_listener = "listener.game.listen = '0'\n";
  EXPECT_THAT(refusal_of(module), HasSubstr("add [listener.game]"));
  EXPECT_THAT(refusal_of(module, "listener.gmae.listen = '0'"), HasSubstr("which no module has"));
  EXPECT_THAT(refusal_of(module, game_listener + "listener.game.udp = true"),
              HasSubstr("remove udp"));
  EXPECT_THAT(refusal_of(module, "[listener.game]"), HasSubstr("listener.game.listen is missing"));
  EXPECT_THAT(refusal_of([](App& app) { app.commands("game", frames).on(1, [] {}).on(1, [] {}); },
                         game_listener),
              HasSubstr("two Cmds"));
  EXPECT_THAT(
      refusal_of([](App& app) { app.commands("game", frames).on(1, [](gyre::http::Body) {}); },
                 game_listener),
      HasSubstr("only for http"));
  EXPECT_THAT(refusal_of([](App& app) { app.cmd("GET /", [](Incoming) {}); }),
              HasSubstr("only for app.commands"));
  EXPECT_THAT(refusal_of(
                  [](App& app) {
                    app.commands("game", frames);
                    app.cmd("GET /", [] {});
                  },
                  game_listener),
              HasSubstr("HTTP routes have no listener"));
}

}  // namespace
