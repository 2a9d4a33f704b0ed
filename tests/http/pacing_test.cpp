#include <deque>
#include <thread>

#include "http/web_module.hpp"
#include "node/worker.hpp"
#include "support/log_capture.hpp"

namespace gyre::testing {
namespace {

class Pacing : public ServiceTest {
 protected:
  /// Lets time pass, for a client that is slow on purpose.
  void dawdle(Duration span) { run(sleep(span)); }

  /// Turns until `count` has not changed for a while.
  void turn_until_still(const int& count) {
    for (int before = -1; std::exchange(before, count) != count;) {
      dawdle(50ms);
    }
  }
};

TEST_F(Pacing, AnIdleConnectionIsClosedQuietlyAndABusyOneIsNot) {
  start(web_module, "http.idle_timeout = '300ms'");
  Client silent = connect();
  Client client = connect();
  EXPECT_EQ(client.get("/sleep/700").body, "slept");
  for (int count = 0; count < 8; ++count) {
    dawdle(50ms);
    ASSERT_EQ(client.get("/hello").status, 200);
  }
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(silent.read_to_end(), "");
  EXPECT_FALSE(client.was_reset());
}

TEST_F(Pacing, AHeadOrBodyThatTricklesGets408) {
  start(web_module, "[http]\nheader_timeout = '100ms'\nbody_timeout = '100ms'");
  for (const std::string& start : {std::string("GET / HTTP/1.1\r\nX: "),
                                   request("POST", "/echo", "", "Content-Length: 100000\r\n")}) {
    Client client = connect();
    client.send(start);
    std::string answer;
    turn_until([&] {
      client.try_send("a");
      dawdle(10ms);
      return !(answer = client.try_read()).empty();
    });
    EXPECT_THAT(answer, ::testing::StartsWith("HTTP/1.1 408"));
  }
}

TEST_F(Pacing, ASteadyUploadMayTakeLongerThanTheBodyTimeout) {
  start(web_module, "http.body_timeout = '400ms'");
  Client client = connect();
  client.send(request("POST", "/echo", "", "Content-Length: 100000\r\n"));
  for (int count = 0; count < 20; ++count) {
    dawdle(40ms);
    client.send(std::string(5000, 'u'));
  }
  EXPECT_EQ(client.read_reply().body.size(), 100'000U);
}

TEST_F(Pacing, ASlowReaderGetsEveryByteAndOnlyAStalledOneIsDropped) {
  start(web_module, "[http]\nidle_timeout = '500ms'\nrequest_timeout = '500ms'");
  constexpr std::size_t size = std::size_t{192} * 65536;
  std::array steady{connect(65536), connect(65536)};
  Client stalled = connect(65536);
  steady[0].send(request("GET", "/large/" + std::to_string(size)));
  steady[1].send(request("GET", "/pieces/192"));
  stalled.send(request("GET", "/large/" + std::to_string(size)));

  // So slowly that the server's socket does not become writable within a timeout.
  std::array<std::size_t, 2> received{};
  for (int count = 0; count < 60; ++count) {
    dawdle(40ms);
    received[0] += steady[0].try_read(32768).size();
    received[1] += steady[1].try_read(32768).size();
  }
  EXPECT_EQ(connection_count(), 2U);
  EXPECT_EQ(steady[0].read(size - received[0]).size(), size - received[0]);
  EXPECT_THAT(steady[1].read(size - received[1]), ::testing::SizeIs(size - received[1]));
  EXPECT_NE(steady[1].read_through("\r\n0\r\n\r\n"), "");
  EXPECT_LT(stalled.read_to_end().size(), size);
  EXPECT_TRUE(stalled.was_reset());
}

TEST_F(Pacing, AStreamWaitsForItsReaderAndStopsWhenThatHasGone) {
  start(web_module);
  Client client = connect(65536);
  client.send(request("GET", "/pieces/1000000"));
  turn_until([] { return seen.pieces > 0; });
  turn_until_still(seen.pieces);
  EXPECT_LT(seen.pieces, 200);
  client.reset();
  turn_until([&] { return worker().is_drained(); });
}

TEST_F(Pacing, AClientThatPipelinesWithoutReadingIsMadeToWait) {
  start([](App& app) {
    seen = {};
    app.cmd("GET /",
            [] { return std::string(100'000, static_cast<char>('a' + ++seen.started % 2)); });
  });
  Client client = connect(65536);
  for (int count = 0; count < 300; ++count) {
    client.send(request("GET", "/"));
  }
  turn_until([] { return seen.started > 0; });
  turn_until_still(seen.started);
  EXPECT_LT(seen.started, 150);
  for (int count = 0; count < 300; ++count) {
    ASSERT_EQ(client.read_reply().body.size(), 100'000U);
  }
}

TEST_F(Pacing, ACmdThatOutlastsItsDeadlineGets504) {
  const LogCapture log;
  start(web_module, "http.request_timeout = '500ms'");
  Client client = connect();
  EXPECT_EQ(client.get("/hasty/400").status, 504);
  EXPECT_EQ(seen.stopped_by, Code::deadline_exceeded);
  EXPECT_EQ(client.get("/sleep/50").status, 200);
  EXPECT_EQ(client.get("/sleep/60000").status, 504);
}

TEST_F(Pacing, AnEndlessStreamEndsAtItsOwnTimeoutOrWhenTheServiceStops) {
  const LogCapture log;
  start([](App& app) {
    static constexpr auto tick = [](http::ReplyStream out) -> Step<> {
      while (!out.is_stopping()) {
        co_await out.write(".");
        co_await sleep(5ms);
      }
    };
    app.cmd("GET /limited", [](http::ReplyStream out) { return timeout(600ms, tick(out)); },
            {.timeout = 400ms});
    app.cmd("GET /endless", tick);
  });
  EXPECT_EQ(get("/limited").status, 0);
  Client client = connect();
  client.send(request("GET", "/endless"));
  client.read_through(".\r\n");
  worker().drain();
  EXPECT_THAT(client.read_to_end(), ::testing::EndsWith("0\r\n\r\n"));
}

TEST_F(Pacing, AStandingQueueIsShedButOneStallIsNot) {
  const LogCapture log;
  start(
      [](App& app) {
        app.cmd("GET /block/{n}",
                [](Number input) { std::this_thread::sleep_for(Duration(input.n)); });
      },
      "max_queue_delay = '50ms'");
  std::deque<Client> clients;
  while (clients.size() < 40) {
    clients.push_back(connect());
  }
  const auto count_refusals = [&](std::string_view first, std::string_view others) {
    for (Client& client : clients) {
      client.send(request("GET", &client == &clients.front() ? first : others));
    }
    return std::ranges::count_if(clients, [](Client& client) {
      const Reply reply = client.read_reply();
      return reply.status == 503 && reply.header("retry-after") == "1";
    });
  };
  EXPECT_EQ(count_refusals("/block/1200", "/block/0"), 0);

  // Each client asks again as soon as it is answered, so the queue never empties.
  std::map<int, int> statuses;
  for (Client& client : clients) {
    client.send(request("GET", "/block/4"));
  }
  for (std::size_t index = 0; statuses[503] < 100 && index < 4000; ++index) {
    Client& client = clients[index % clients.size()];
    ++statuses[client.read_reply().status];
    client.send(request("GET", "/block/4"));
  }
  EXPECT_EQ(statuses[503], 100);
  EXPECT_GT(statuses[204], 100);
  for (Client& client : clients) {
    client.read_reply();
  }
  turn_until([&] { return count_refusals("/block/0", "/block/0") == 0; });
}

TEST_F(Pacing, ACmdIsCancelledWhenItsClientResets) {
  start(web_module);
  Client client = connect();
  client.send(request("GET", "/sleep/60000"));
  turn_until([] { return seen.started == 1; });
  client.reset();
  turn_until([] { return seen.stopped_by == Code::cancelled; });
  EXPECT_EQ(get("/hello").body, "Hello");
}

TEST_F(Pacing, DrainingServesWhatHasBegunAndClosesTheRest) {
  start(web_module);
  Client idle = connect();
  idle.get("/hello");
  Client running = connect();
  running.send(request("GET", "/sleep/100"));
  Client halfway = connect();
  halfway.send("GET /hello HT");
  Client fresh = connect();
  Client silent = connect();
  turn_until([&] { return connection_count() == 5 && seen.started == 1; });

  worker().drain();
  fresh.send(request("GET", "/hello"));
  halfway.send("TP/1.1\r\nHost: a\r\n\r\n");
  EXPECT_EQ(idle.read_to_end(), "");
  for (Client* client : {&fresh, &halfway, &running}) {
    const Reply reply = client->read_reply();
    EXPECT_EQ(reply.status, 200);
    EXPECT_EQ(reply.header("connection"), "close");
  }
  turn_until([&] { return worker().is_drained(); });
}

}  // namespace
}  // namespace gyre::testing
