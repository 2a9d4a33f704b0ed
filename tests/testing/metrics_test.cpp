// Gyre's metrics and a module's own, as /metrics has them.

#include <fmt/core.h>

#include <gyre/chain.hpp>
#include <gyre/metrics.hpp>
#include <gyre/push.hpp>
#include <gyre/sql.hpp>
#include <gyre/testing.hpp>

#include "support/exposition.hpp"
#include "support/loop_test.hpp"

// Outside any namespace, which would be part of the labels.

struct Sale {
  std::string country;
  double euros;
};

struct Sell {
  gyre::metrics::Counter sales{{.help = "Sales made.", .labels = {"country"}}};
  gyre::metrics::Histogram sale_euros{{.buckets = {10, 100}}};
  gyre::metrics::Gauge last_sale_euros;

  void operator()(const Sale& sale) const {
    sales.add(1, sale.country);
    sale_euros.observe(sale.euros);
    last_sale_euros.set(sale.euros);
  }
};

struct Till {
  gyre::Step<> hold() const { co_await gyre::sleep(std::chrono::seconds(5)); }
};

struct Rates {
  gyre::Step<int> operator()(const std::string& /*key*/) const { co_return 7; }
};

namespace {

using namespace std::chrono_literals;
using gyre::testing::error_from;
using gyre::testing::value_in;
using testing::HasSubstr;
using testing::Not;

struct Pause {
  int ms = 0;
};

void counting_shop(gyre::App& app) {
  app.cmd<Sell>("POST /sell");
  app.cmd("GET /sleep", [](Pause pause) { return gyre::sleep(gyre::Duration(pause.ms)); });
  app.websocket("/echo").on_message([](gyre::http::RawMessage message) { return message; });
  app.schedule("sweep", {.every = 1min}, [] { throw std::runtime_error("dusty"); });
}

TEST(Metrics, TimeAndCountEachCmdOfEveryProtocol) {
  gyre::TestApp app(counting_shop);
  EXPECT_EQ(value_in(app.metrics(), R"(gyre_cmd_seconds_count{protocol="http",cmd="GET /sleep"})"),
            0);
  for (const int ms : {30, 30, 700}) {
    app.get({"/sleep?ms={}", ms});
  }
  app.get("/sleep?ms=soon");
  app.get("/nowhere");
  const gyre::TestSocket socket = app.websocket("/echo");
  socket.send("hello");
  app.advance(2min);

  const std::string text = app.metrics();
  const std::string sleep = R"({protocol="http",cmd="GET /sleep")";
  for (const auto& [series, value] : std::map<std::string, double>{
           {"gyre_cmd_seconds_bucket" + sleep + R"(,le="0.025"})", 1},
           {"gyre_cmd_seconds_bucket" + sleep + R"(,le="0.05"})", 3},
           {"gyre_cmd_seconds_bucket" + sleep + R"(,le="+Inf"})", 4},
           {"gyre_cmd_failures_total" + sleep + R"(,code="invalid_argument"})", 1},
           {R"(gyre_cmd_seconds_count{protocol="websocket",cmd="/echo on_message"})", 1},
           {R"(gyre_cmd_failures_total{protocol="schedule",cmd="sweep",code="internal"})", 2},
           {R"(gyre_http_replies_total{status="2xx"})", 3},
           {R"(gyre_http_replies_total{status="4xx"})", 2},
           {"gyre_connections_accepted_total", 6}}) {
    EXPECT_EQ(value_in(text, series), value) << series;
  }
  EXPECT_NEAR(value_in(text, "gyre_cmd_seconds_sum" + sleep + "}"), 0.765, 0.01);
}

TEST(Metrics, OfAModuleAreSummedAndOutliveSwapsAndDeaths) {
  gyre::TestApp app(counting_shop);
  for (const double euros : {5, 50, 50, 500}) {
    app.post("/sell", Sale{"de", euros});
  }
  app.swap_to(counting_shop);
  EXPECT_GE(value_in(app.metrics(), "last_sale_euros"), 500);
  for (unsigned worker = 0; worker < 3; ++worker) {
    app.kill(worker);
  }
  app.post("/sell", Sale{"de", 1});

  const std::string text = app.metrics();
  EXPECT_THAT(text, HasSubstr("# HELP sales_total Sales made.\n# TYPE sales_total counter\n"
                              "sales_total{country=\"de\"} 5\n"));
  EXPECT_THAT(text, HasSubstr("sale_euros_bucket{le=\"10\"} 2\nsale_euros_bucket{le=\"100\"} 4\n"
                              "sale_euros_bucket{le=\"+Inf\"} 5\nsale_euros_sum 606\n"));
  EXPECT_EQ(value_in(text, "last_sale_euros"), 1);
}

TEST(Metrics, KeepAnyLabelValueAsTextAndBoundTheirNumber) {
  gyre::TestApp app(
      [](gyre::App& own) {
        const auto seen = own.handle("seen", gyre::metrics::Counter({.labels = {"what"}}));
        seen.add(2, "a\"} 1\n\\\xff");
        for (int number = 0; number < 10'999; ++number) {
          seen.add(1, std::to_string(number));
        }
      },
      {.workers = 1});
  const std::string text = app.metrics();
  EXPECT_EQ(value_in(text, R"(seen_total{what="a\"} 1\n\\�"})"), 2);
  EXPECT_EQ(value_in(text, R"(seen_total{what="998"})"), 1);
  EXPECT_EQ(value_in(text, R"(seen_total{overflow="true"})"), 10'000);
}

TEST(Metrics, ShowOnlyTheShapeThatIsServing) {
  const auto with_buckets = [](const std::vector<double>& buckets) {
    return [buckets](gyre::App& app) {
      app.handle("size", gyre::metrics::Histogram({.buckets = buckets})).observe(1);
    };
  };
  gyre::TestApp app(with_buckets({2}), {.workers = 1});
  app.swap_to(with_buckets({3}));
  EXPECT_THAT(app.metrics(), HasSubstr(R"(size_bucket{le="3"} 1)"));
  EXPECT_THAT(app.metrics(), Not(HasSubstr(R"(size_bucket{le="2"})")));
  app.swap_to(with_buckets({2}));
  EXPECT_THAT(app.metrics(), HasSubstr(R"(size_bucket{le="2"} 2)"));
}

TEST(Metrics, LeaveOutAGaugeThatASwapHasRemoved) {
  gyre::TestApp app([](gyre::App& own) { own.handle<gyre::metrics::Gauge>("depth").set(7); });
  EXPECT_EQ(value_in(app.metrics(), "depth"), 21);
  app.swap_to([](gyre::App& /*own*/) {});
  EXPECT_THAT(app.metrics(), Not(HasSubstr("depth")));
}

TEST(Metrics, CutALongLabelValueAndTakeUpTo64Buckets) {
  const auto with_buckets = [](std::size_t count) {
    return [count](gyre::App& app) {
      gyre::metrics::Options options{.labels = {"what"}};
      while (options.buckets.size() < count) {
        options.buckets.push_back(static_cast<double>(options.buckets.size()));
      }
      app.handle("size", gyre::metrics::Histogram(options)).observe(1, std::string(201, 'x'));
    };
  };
  EXPECT_THAT(gyre::TestApp(with_buckets(64)).metrics(),
              HasSubstr(R"(size_count{what=")" + std::string(200, 'x') + '"'));
  EXPECT_THAT(error_from([&] { gyre::TestApp(with_buckets(65)).metrics(); }).message(),
              HasSubstr("up to 64 buckets"));
}

TEST(Metrics, ThatAreMisusedSayHow) {
  using namespace gyre::metrics;
  const std::vector<std::pair<gyre::TestApp::Module, const char*>> cases{
      {[](gyre::App& app) { app.handle<Gauge>("a b"); }, "needs a name"},
      {[](gyre::App& app) { app.handle<Gauge>("gyre_workers"); }, "needs a name"},
      {[](gyre::App& app) { app.handle("a", Gauge({.labels = {"le"}})); }, "cannot have the label"},
      {[](gyre::App& app) { app.handle("a", Histogram({.buckets = {2, 1}})); }, "rising"},
      {[](gyre::App& app) { app.handle<Gauge>("a"), app.handle<Histogram>("a"); },
       "declared twice"},
      {[](gyre::App& app) { app.handle<Gauge>("a_sum"), app.handle<Histogram>("a"); }, "clashes"},
      {[](gyre::App& app) { app.handle<Counter>("a").add(-1); }, "the amount -1"},
      {[](gyre::App& app) { app.handle<Gauge>("a").set(NAN); }, "the amount nan"},
      {[](gyre::App& app) { app.handle<Counter>("a").add(1, "x"); }, "has 0 labels"}};
  for (const auto& [module, message] : cases) {
    gyre::TestApp app(module);
    EXPECT_THAT(error_from([&] { app.metrics(); }).message(), HasSubstr(message));
  }
}

struct Lookup {
  gyre::Cache<Rates> rates;
  gyre::Sql notes;
  gyre::Chain<Pause, int> rank;

  gyre::Step<int> operator()(Pause pause) const {
    co_await rates.get("eur");
    co_await notes.one<int>("SELECT 1");
    co_return (co_await rank.run(pause, "user")).value;
  }
};

void parts(gyre::App& app) {
  const auto tills = app.session<Till, &Till::hold>({.mailbox = 2});
  app.cmd("GET /hold", [tills] { return tills["a"].call<&Till::hold>(); });
  app.stage("slow", [](const Pause& pause) -> gyre::Step<int> {
    co_await gyre::sleep(gyre::Duration(pause.ms));
    co_return 1;
  });
  app.stage("plain", [](const Pause& /*pause*/) { return 0; });
  app.cmd<Lookup>("GET /look");
}

TEST(Metrics, CoverMailboxesCachesPoolsAndChains) {
  gyre::TestApp app(parts, {.workers = 1, .settings = R"(
    [chain.rank]
    budget = "100ms"
    stages = ["slow"]
    fallback = ["plain"])"});
  app.get("/look?ms=20");
  app.get("/look?ms=500");
  for (int client = 0; client < 5; ++client) {
    app.spawn([http = app.client()] { return http.get("/hold"); });
    app.advance(1ms);
  }

  const std::string text = app.metrics();
  for (
      const auto& [series, value] : std::map<std::string, double>{
          {R"(gyre_sessions{type="Till"})", 1},
          {R"(gyre_session_calls_total{type="Till"})", 1},
          {R"(gyre_mailbox_calls{type="Till"})", 3},
          {R"(gyre_mailbox_refusals_total{type="Till"})", 2},
          {R"(gyre_cache_lookups_total{cache="Rates",result="hit"})", 1},
          {R"(gyre_cache_lookups_total{cache="Rates",result="miss"})", 1},
          {R"(gyre_pool_places{pool="sql notes",state="idle"})", 1},
          {R"(gyre_pool_places{pool="sql notes",state="busy"})", 0},
          {R"(gyre_chain_seconds_count{chain="rank",variant="default"})", 2},
          {R"(gyre_chain_degraded_total{chain="rank",variant="default",result="fallback"})", 1},
          {R"(gyre_stage_seconds_bucket{chain="rank",variant="default",stage="slow",le="0.025"})",
           1},
          {R"(gyre_stage_failures_total{chain="rank",variant="default",stage="slow",outcome="late"})",
           1},
          {"gyre_connections", 3}}) {
    EXPECT_EQ(value_in(text, series), value) << series;
  }
  EXPECT_GT(value_in(text, R"(gyre_cache_bytes{cache="Rates"})"), 0);
}

}  // namespace
