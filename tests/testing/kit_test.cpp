// TestApp, as a user's tests use it.

#include <fmt/core.h>

#include <fstream>

#include <gyre/blocking.hpp>
#include <gyre/net.hpp>
#include <gyre/redis.hpp>
#include <gyre/redis/stages.hpp>
#include <gyre/sql.hpp>
#include <gyre/testing.hpp>

#include "push/chat_module.hpp"
#include "support/exposition.hpp"
#include "support/node_test.hpp"
#include "support/stores.hpp"

namespace {

using namespace std::chrono_literals;
using gyre::testing::error_from;
using testing::HasSubstr;

struct Key {
  std::string key;
};

struct Item {
  std::string item;
};

TEST(Carts, EmptyThemselvesAfterHalfAnHour) {
  gyre::TestApp app(gyre::TestApp::load(GYRE_BUILD_FOLDER "/examples/carts/carts.so"),
                    {.settings = "settings.shop.most_of_one_item = 5"});
  EXPECT_EQ(app.post("/carts/ann", Item{"pen"}).body, R"({"pen":1})");
  app.advance(29min);
  EXPECT_TRUE(app.move("ann", (app.owner_of("ann") + 1) % 3));
  EXPECT_EQ(app.get("/carts/ann").status, 200);
  app.advance(1min);
  EXPECT_EQ(app.get("/carts/ann").status, 404);
}

struct Ticker {
  gyre::Self self;
  int ticks = 0;

  void start() const { self.timer("tick").every<&Ticker::tick>(1s); }
  void tick() { ++ticks; }
  void remind() const { self.timer("reminder").after<&Ticker::tick>(std::chrono::days(30)); }
  int count() const { return ticks; }
};

void tickers(gyre::App& app) {
  app.session<Ticker, &Ticker::start, &Ticker::tick, &Ticker::count>();
}

void durable_tickers(gyre::App& app) {
  app.session<Ticker, &Ticker::start, &Ticker::tick, &Ticker::count, &Ticker::remind>(
      {.durable = true});
}

TEST(TestApp, RunsAnHourOfTimersOnBothClocks) {
  gyre::TestApp app(tickers);
  const auto ticker = app.handle<gyre::Sessions<Ticker>>()["a"];
  app.run(ticker.call<&Ticker::start>());
  const auto began = gyre::Clock::now();
  app.advance(1h);
  EXPECT_EQ(app.run(ticker.call<&Ticker::count>()), 3600);
  EXPECT_EQ(std::chrono::floor<std::chrono::seconds>(gyre::Clock::now() - began), 1h);
  EXPECT_EQ(std::chrono::floor<std::chrono::seconds>(gyre::WallClock::now()),
            std::chrono::sys_days(2030y / 1 / 1) + 1h);
}

TEST(TestApp, KeepsOnlyDurableStateThroughADeath) {
  for (const auto module : {tickers, durable_tickers}) {
    gyre::TestApp app(module);
    const auto ticker = app.handle<gyre::Sessions<Ticker>>()["a"];
    app.run(ticker.call<&Ticker::start>());
    app.advance(10500ms);
    app.kill(app.owner_of("a"));
    app.advance(10s);
    EXPECT_EQ(app.run(ticker.call<&Ticker::count>()), module == tickers ? 0 : 20);
  }
}

TEST(TestApp, WakesAStoredSessionForItsTimerAMonthLater) {
  gyre::TestApp app(durable_tickers);
  const auto ticker = app.handle<gyre::Sessions<Ticker>>()["a"];
  app.run(ticker.call<&Ticker::remind>());
  const std::string calls = R"(gyre_session_calls_total{type="Ticker"})";
  app.advance(std::chrono::days(30) - 1s);
  EXPECT_EQ(gyre::testing::value_in(app.metrics(), calls), 1);
  app.advance(1s);
  EXPECT_EQ(gyre::testing::value_in(app.metrics(), calls), 2);
}

struct Score {
  int points = 0;

  int add() { return ++points; }
};

TEST(TestApp, SwapsAsAReloadDoesAndRefusesWhatOneWould) {
  const auto edition = [](const char* word) {
    return [word](gyre::App& app) {
      const auto scores = app.session<Score, &Score::add>();
      app.cmd("POST /{key}", [=](Key request) -> gyre::Step<std::string> {
        co_return fmt::format("{} {}", word, co_await scores[request.key].call<&Score::add>());
      });
    };
  };
  gyre::TestApp app(edition("old"));
  EXPECT_EQ(app.post("/a").body, "old 1");
  app.swap_to(edition("new"));
  EXPECT_EQ(app.post("/a").body, "new 2");
  EXPECT_THAT(error_from([&] { app.swap_to([](gyre::App&) {}); }).message(), HasSubstr("Score"));
  app.kill((app.owner_of("a") + 1) % 3);
  for (int count = 3; count < 12; ++count) {
    EXPECT_EQ(app.post("/a").body, fmt::format("new {}", count));
  }
}

TEST(TestApp, HasWebSocketClientsOnAnyWorker) {
  gyre::TestApp app(chat_module);
  const gyre::TestSocket ann = app.websocket("/chat?ann");
  const gyre::TestSocket bob = app.websocket("/chat?bob");
  ann.send(R"({"event":"join","id":1,"data":{"room":"lobby"}})");
  EXPECT_THAT(ann.receive().value(), HasSubstr(R"("id":1)"));
  bob.send(R"({"event":"say","data":{"room":"lobby","text":"hello"}})");
  EXPECT_THAT(ann.receive().value(), HasSubstr(R"({"from":"bob","text":"hello"})"));
  EXPECT_EQ(ann.receive(5s), std::nullopt);
  EXPECT_THAT(error_from([&] { app.websocket("/chat"); }).message(), HasSubstr("401"));
}

struct Mailer {
  virtual ~Mailer() = default;
  virtual void send(const std::string& text) = 0;
};

struct Tax {
  int operator()(const Key& /*request*/) const { return 20; }
};

struct Order {
  gyre::Use<Mailer> mailer;
  gyre::Service<Tax> tax;
  gyre::http::Client prices;
  gyre::Redis stock;

  gyre::Step<> operator()(Key request) const {
    const int price = co_await prices.get<int>("/price");
    const int percent = co_await tax(request);
    const auto left = co_await stock.get(request.key);
    mailer->send(fmt::format("{} and {}%, {}", price, percent, left.value_or("none")));
  }
};

void shop_module(gyre::App& app) {
  app.service<Tax>();
  app.cmd<Order>("POST /order/{key}");
}

struct Outbox final : Mailer {
  void send(const std::string& text) override { sent.push_back(text); }

  std::vector<std::string> sent;
};

void fake_redis(gyre::App& app) {
  app.commands("redis", gyre::redis::server_stages()).on("get", [](const Key& request) {
    return "plenty of " + request.key;
  });
}

TEST(TestApp, ReplacesImplementationsServicesAndServers) {
  Outbox outbox;
  gyre::TestApp app(shop_module,
                    {.settings = R"(http_client.prices.url = "https://real.invalid")"});
  app.replace<Mailer>(outbox);
  app.replace_service<Tax>([](const Key& /*request*/) { return 7; });
  app.replace_server("http_client.prices",
                     [](gyre::App& fake) { fake.cmd("GET /price", [] { return 250; }); });
  app.replace_server("redis.stock", fake_redis, R"(listener.redis.listen = "0")");

  EXPECT_EQ(app.post("/order/pens").status, 204);
  EXPECT_THAT(outbox.sent, testing::ElementsAre("250 and 7%, plenty of pens"));
  EXPECT_THAT(error_from([&] { app.replace<Mailer>(outbox); }).message(), HasSubstr("first used"));
}

TEST(TestApp, WaitsForARealServerInRealTime) {
  const gyre::testing::RedisServer redis;
  redis.cli({"set", "pens", "12"});
  gyre::TestApp app([](gyre::App& own) { own.handle<gyre::Redis>("main"); },
                    {.overrides = {"redis.main.url=" + redis.url()}, .real_time = true});
  EXPECT_EQ(app.run(app.handle<gyre::Redis>("main").get("pens")), "12");
}

// Transactions that wait, on several workers, and jobs for the pools.
void busy_module(gyre::App& app) {
  app.cmd("POST /",
          [notes = app.handle<gyre::Sql>("notes"),
           worker = app.worker_index()]() -> gyre::Step<std::string> {
            const int count = co_await notes.transaction([](gyre::Sql inside) -> gyre::Step<int> {
              co_await inside.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER)");
              co_await gyre::sleep(1ms);
              co_await inside.execute("INSERT INTO notes VALUES (1)");
              co_return co_await inside.one<int>("SELECT count(*) FROM notes");
            });
            co_return fmt::format("{}:{}", co_await gyre::offload([=] { return count; }), worker);
          });
}

std::string history_of(std::uint64_t seed) {
  std::string history;
  gyre::TestApp app(busy_module, {.seed = seed});
  for (int client = 0; client < 12; ++client) {
    app.spawn([&, client, http = app.client()]() -> gyre::Step<> {
      const auto reply = co_await http.send({.method = "POST", .target = "/"});
      history += fmt::format("{} {} {} {}\n", client, reply.status, reply.body,
                             gyre::Clock::now().time_since_epoch().count());
    });
  }
  app.join();
  return history;
}

TEST(TestApp, RepeatsARunWithItsSeedAndNoOther) {
  const std::string first = history_of(5);
  EXPECT_THAT(first, HasSubstr(" 200 12:"));
  EXPECT_EQ(history_of(5), first);
  EXPECT_NE(history_of(6), first);
  setenv("GYRE_SEED", "5", 1);
  EXPECT_EQ(history_of(6), first);
  setenv("GYRE_SEED", "five", 1);
  EXPECT_THAT(error_from([] { history_of(6); }).message(), HasSubstr("GYRE_SEED"));
  unsetenv("GYRE_SEED");
}

TEST(TestApp, ReadsAServicesOwnFileButNothingThatIsReal) {
  const gyre::testing::TemporaryFolder folder;
  const std::string file = folder.write("gyre.toml", R"(
    modules = ["missing.so"]
    listen = "0.0.0.0:443"
    tls = { cert = "missing.pem", key = "missing.key" }
    durable.url = "postgresql://real.invalid/live"
    session."(anonymous namespace)::Nothing".idle = "1m")");
  {
    gyre::TestApp app(durable_tickers, {.file = file});
    EXPECT_THAT(error_from([&] { app.get("/"); }).message(), HasSubstr("gyre.toml:6"));
  }
  std::string text = gyre::testing::read_file(file);
  std::ofstream(file) << text.substr(0, text.find("session."));
  gyre::TestApp app(durable_tickers, {.file = file});
  EXPECT_EQ(app.run(app.handle<gyre::Sessions<Ticker>>()["a"].call<&Ticker::count>()), 0);
}

TEST(TestApp, NamesItsMisuse) {
  gyre::TestApp app(tickers, {.seed = 9, .patience = 1min});
  EXPECT_THAT(error_from([&] { app.run(gyre::sleep(2min)); }).message(),
              HasSubstr("patience of 1m, with the seed 9"));
  EXPECT_THAT(error_from([&] { app.kill(3); }).message(), HasSubstr("no worker 3"));
  EXPECT_THAT(error_from([] { gyre::TestApp(tickers).seed(); }).message(),
              HasSubstr("one TestApp"));
  app.spawn([&] { app.get("/"); });
  EXPECT_THAT(error_from([&] { app.join(); }).message(), HasSubstr("co_await its client()"));
  EXPECT_EQ(app.get("/").status, 404);
}

}  // namespace
