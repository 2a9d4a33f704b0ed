// Call policies, through each client that has them.

#include <deque>

#include <gyre/http_client.hpp>
#include <gyre/net.hpp>

#include "grpc/grpc_test.hpp"
#include "net/sockets.hpp"
#include "node/worker.hpp"
#include "support/process.hpp"

namespace gyre::testing {
namespace {

struct Server {
  enum class Mood { well, failing, slow };

  Mood mood = Mood::well;
  int calls = 0;
  int cancelled = 0;
};

std::deque<Server> servers;

struct Serve {
  std::size_t index;

  Step<std::string> operator()() const {
    Server& server = servers[index];
    ++server.calls;
    if (server.mood == Server::Mood::failing) {
      throw Error(Code::unavailable, "not now");
    }
    try {
      co_await sleep(server.mood == Server::Mood::slow ? 2 * patience : 0ms);
    } catch (const Error&) {
      ++server.cancelled;
      throw;
    }
    co_return std::to_string(index);
  }
};

void server_module(App& app) {
  const Serve serve{servers.size()};
  servers.emplace_back();
  app.cmd("/", serve);
  app.rpc(Echo::Say, [serve]() -> Step<Text> { co_return text(co_await serve()); });
  app.rpc(Echo::Chat, [serve](grpc::Reader<Text> /*in*/, grpc::Writer<Text> out) -> Step<> {
    co_await out.write(text(co_await serve()));
  });
}

enum class Through { grpc, http1, http2 };
constexpr const char* through_names[] = {"grpc", "http1", "http2"};

class Policy : public GrpcTest, public ::testing::WithParamInterface<Through> {
 protected:
  /// Starts three servers.
  void begin(net::CallPolicy policy = {}) {
    servers.clear();
    for (int count = 0; count < 3; ++count) {
      start(server_module);
      policy.endpoints.push_back(address().to_string());
      running.push_back(set_aside());
    }
    use(policy);
  }

  void use(const net::CallPolicy& policy) {
    echo = Echo::Client({.url = "http://service", .policy = policy});
    web = http::Client({.url = Secret("http://service"),
                        .protocol = GetParam() == Through::http2 ? http::ClientProtocol::http2
                                                                 : http::ClientProtocol::http1,
                        .policy = policy});
  }

  /// Gives the server that has answered.
  Step<int> ask(bool is_safe = true, std::string key = "") const {
    if (GetParam() == Through::grpc) {
      co_return std::stoi((co_await echo.Say({}, {.is_safe = is_safe, .key = key})).text());
    }
    const http::ClientReply reply =
        co_await web.send({.method = is_safe ? "GET" : "POST", .target = "/", .key = key});
    reply.check();
    co_return std::stoi(reply.body);
  }

  static int total_calls() { return servers[0].calls + servers[1].calls + servers[2].calls; }

  std::vector<SetAside> running;
  Echo::Client echo;
  http::Client web;
};

INSTANTIATE_TEST_SUITE_P(Through, Policy,
                         ::testing::Values(Through::grpc, Through::http1, Through::http2),
                         [](const auto& each) { return through_names[each.index]; });

TEST_P(Policy, TakesTurns) {
  begin({.balance = net::Balance::round_robin});
  for (int count = 0; count < 30; ++count) {
    run(ask());
  }
  EXPECT_THAT(servers, ::testing::Each(::testing::Field(&Server::calls, 10)));
}

TEST_P(Policy, AvoidsTheServerThatIsBusy) {
  begin();
  servers[1].mood = Server::Mood::slow;
  std::vector<std::unique_ptr<Started<int>>> calls;
  while (servers[1].calls == 0) {
    calls.push_back(launch(loop, ask()));
    turn_until([&] { return calls.back()->has_finished() || servers[1].calls > 0; });
  }
  for (int count = 0; count < 30; ++count) {
    EXPECT_NE(run(timeout(patience, ask())), 1);
  }
  calls.clear();
  turn_until([] { return servers[1].cancelled == 1; });
}

TEST_P(Policy, KeepsEachKeyOnOneServerAndMovesOnlyALostOnes) {
  begin({.balance = net::Balance::hash});
  std::vector<int> homes(90);
  for (std::size_t key = 0; key < homes.size(); ++key) {
    homes[key] = run(ask(true, std::to_string(key)));
  }
  EXPECT_THAT(servers, ::testing::Each(::testing::Field(&Server::calls, ::testing::Gt(8))));
  running[2] = {};
  for (std::size_t key = 0; key < homes.size(); ++key) {
    const int now = run(ask(true, std::to_string(key)));
    EXPECT_TRUE(homes[key] == 2 ? now != 2 : now == homes[key]);
  }
}

TEST_P(Policy, RetriesOnlySafeCallsUnlessTheyNeverLeft) {
  begin({.balance = net::Balance::round_robin, .eject_after = 0});
  running[0] = {};
  for (int count = 0; count < 6; ++count) {
    EXPECT_NE(run(ask(false)), 0);
  }
  servers[1].mood = Server::Mood::failing;
  for (int count = 0; count < 6; ++count) {
    EXPECT_EQ(run(ask()), 2);
  }
  servers[2].mood = Server::Mood::failing;
  const int before = total_calls();
  // Unlike a 503, gRPC's status does not say that nothing was done.
  EXPECT_EQ(error_of(ask(false)).code(),
            GetParam() == Through::grpc ? Code::outcome_unknown : Code::unavailable);
  EXPECT_EQ(total_calls(), before + 1);
  EXPECT_EQ(error_of(ask()).code(), Code::unavailable);
  EXPECT_EQ(total_calls(), before + 4);
}

TEST_P(Policy, StopsRetryingWhenItsBudgetIsSpent) {
  begin({.retry_budget = 0.1, .eject_after = 0});
  for (Server& server : servers) {
    server.mood = Server::Mood::failing;
  }
  for (int count = 0; count < 700; ++count) {
    error_of(ask());
  }
  EXPECT_NEAR(total_calls(), 700 + 1000 + 70, 2);
}

TEST_P(Policy, EjectsAFailingServerAndTakesItBackAfterATrial) {
  begin({.balance = net::Balance::round_robin, .eject_after = 3, .eject_for = 1s});
  servers[0].mood = Server::Mood::failing;
  const TimePoint start = Clock::now();
  for (int count = 0; count < 30; ++count) {
    EXPECT_NE(run(ask()), 0);
  }
  EXPECT_GE(servers[0].calls, 3);
  EXPECT_LE(servers[0].calls, 3 + ((Clock::now() - start) / 1s));
  servers[0].mood = Server::Mood::well;
  turn_until([&] { return run(ask()) == 0; });
  EXPECT_EQ(run(ask()) + run(ask()) + run(ask()), 3);
}

TEST_P(Policy, RefusesCallsAtOnceWhileEveryServerIsEjected) {
  begin({.eject_after = 1, .eject_for = 1h});
  running.clear();
  EXPECT_THAT(error_of(ask()).message(), HasSubstr("Connection refused"));
  const auto refused = launch(loop, ask());
  EXPECT_THAT(error_from([&] { refused->result(); }).message(),
              HasSubstr("every endpoint keeps failing: cannot connect"));
}

TEST_P(Policy, HedgesSafeCallsCancelsTheLoserAndEjectsIt) {
  begin({.balance = net::Balance::round_robin, .hedge_after = 100ms, .eject_for = 1h});
  servers[0].mood = Server::Mood::slow;
  const auto unsafe = launch(loop, all(ask(false), ask(false), ask(false)));
  turn_until([] { return total_calls() == 3; });
  for (int count = 0; count < 40; ++count) {
    EXPECT_NE(run(ask()), 0);
  }
  EXPECT_FALSE(unsafe->has_finished());
  EXPECT_EQ(servers[0].calls, 1 + 5);
  turn_until([] { return servers[0].cancelled == 5; });
}

TEST_P(Policy, LosesNoSafeCallWhenOneServerDiesAndAnotherIsSlow) {
  begin({.hedge_after = 200ms});
  int answered = 0;
  const auto lane = [&](int /*index*/) -> Step<> {
    for (; answered < 1500; ++answered) {
      co_await ask();
    }
  };
  const auto load = launch(loop, all(std::vector<int>(60), lane, 60));
  turn_until([&] { return answered >= 400; });
  running[0] = {};
  turn_until([&] { return answered >= 800; });
  servers[1].mood = Server::Mood::slow;
  load->result();
  turn_until([] { return servers[1].cancelled > 0; });
}

TEST_P(Policy, EjectsASlowServerBesideADeadOneAndFallsBackOnIt) {
  begin({.balance = net::Balance::round_robin,
         .hedge_after = 100ms,
         .eject_after = 2,
         .eject_for = 1h});
  running[0] = {};
  servers[1].mood = Server::Mood::slow;
  for (int count = 0; count < 20; ++count) {
    EXPECT_EQ(run(ask()), 2);
  }
  EXPECT_EQ(servers[1].calls, 2);
  servers[1].mood = Server::Mood::well;
  running[2] = {};
  EXPECT_EQ(run(ask()), 1);
}

TEST_P(Policy, JudgesAStreamByItsAnswer) {
  begin({.balance = net::Balance::round_robin, .eject_after = 2, .eject_for = 1h});
  servers[0].mood = Server::Mood::failing;
  for (int count = 0; count < 20; ++count) {
    if (GetParam() == Through::grpc) {
      status_of(run(echo.Chat()).read());
    } else {
      run(web.open({.target = "/"}));
    }
  }
  EXPECT_EQ(servers[0].calls, 2);
}

TEST_P(Policy, FollowsTheAddressesThatANameHas) {
  const TemporaryFolder folder;
  const std::string hosts = folder.write("hosts", "127.0.0.2 pool.test\n127.0.0.3 pool.test\n");
  const net::Address resolver = net::Listener("0").address();
  const Process dns({"/usr/sbin/dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv",
                     "--no-hosts", "--bind-interfaces", "--listen-address=127.0.0.1", "--local=/#/",
                     "--port=" + std::to_string(resolver.port()), "--addn-hosts=" + hosts});
  wait_until([&] { return dns.output().contains("started"); });
  net::set_name_servers(loop, {resolver});
  begin();
  std::deque<Acceptor> acceptors;
  std::uint16_t port = 0;
  for (std::size_t index = 0; index < 3; ++index) {
    Descriptor socket = net::open_listener(
        net::Address::parse(fmt::format("127.0.0.{}:{}", index + 2, port)), net::Delivery::stream);
    port = net::Address::local_of(socket.number()).port();
    const auto serve = [worker = running[index].worker](Descriptor each) {
      worker->serve({}, std::move(each));
    };
    acceptors.emplace_back(loop, std::move(socket), Acceptor::Handlers{serve}).resume();
  }
  use({.endpoints = {"missing.test:1"}});
  EXPECT_THAT(error_of(ask()).message(), HasSubstr("missing.test"));
  use({.endpoints = {fmt::format("pool.test:{}", port), "missing.test:1"}});
  EXPECT_EQ(run(ask()) + run(ask()), 1);
  folder.write("hosts", "127.0.0.4 pool.test\n");
  dns.signal(SIGHUP);
  turn_until([&] { return run(ask()) == 2; });
  EXPECT_EQ(run(ask()) + run(ask()), 4);
}

}  // namespace
}  // namespace gyre::testing
