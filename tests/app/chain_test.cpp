// Chains: their arrangement, their time, and what is left when a stage lets them down.

#include <fmt/core.h>

#include <gyre/chain.hpp>

#include "support/log_capture.hpp"
#include "support/service_test.hpp"

// Outside gyre::testing, which would be part of the names in messages.
namespace {

using namespace std::chrono_literals;

struct Search {
  std::string text;
};
using Hits = std::vector<std::string>;

struct Titles {
  std::string mark = "title";  // [stage.titles]

  Hits operator()(const Search& search) const { return {mark + " " + search.text}; }
};

gyre::Step<Hits> tags(const Search& search) {
  co_await gyre::yield();
  co_return Hits{"tag " + search.text};
}

Hits merge(const Search& /*search*/, const std::vector<Hits>& each) {
  Hits all;
  for (const Hits& hits : each) {
    all.insert(all.end(), hits.begin(), hits.end());
  }
  return all;
}

void sort(const Search& /*search*/, Hits& hits) {
  std::ranges::sort(hits);
}

struct Find {
  gyre::Chain<Search, Hits> search;  // [chain.search]

  gyre::Step<gyre::ChainResult<Hits>> operator()(const Search& request) const {
    return search.run(request, request.text);
  }
};

void search_module(gyre::App& app) {
  app.stage<Titles>("titles");
  app.stage("tags", tags);
  app.stage("merge", merge);
  app.stage("sort", sort);
  app.cmd<Find>("GET /find");
}

int cancellations = 0;

gyre::Step<Hits> stuck(const Search& /*search*/) {
  try {
    co_await gyre::sleep(1h);
  } catch (const gyre::Error&) {
    ++cancellations;
    throw;
  }
  co_return Hits{"stuck"};
}

struct Censor {
  static constexpr bool is_required = true;

  void operator()(const Search& /*search*/, Hits& /*hits*/) const {
    throw gyre::Error(gyre::Code::unavailable, "the censor is away");
  }
};

void troubled_module(gyre::App& app) {
  search_module(app);
  app.stage("stuck", stuck);
  app.stage<Censor>("censor");
  app.stage("dawdle", [](const Search&, Hits&) { return gyre::sleep(1h); });
  app.stage("broken", [](const Search&) -> Hits { throw std::runtime_error("it broke"); });
  app.stage("refuse", [](const Search&) -> Hits {
    throw gyre::Error(gyre::Code::not_found, "no such thing");
  });
  app.stage("count", [](const Search&, const Hits& hits) { return hits.size(); });
  app.stage("number", [](const Search&) { return 1; });
  app.stage("foreign", [](const int&) { return Hits(); });
}

}  // namespace

namespace gyre::testing {
namespace {

class Chains : public ServiceTest {
 protected:
  void begin(const std::string& table) { start(troubled_module, "[chain.search]\n" + table); }
  Step<ChainResult<Hits>> find(const std::string& key = "") {
    return app().handle<Chain<Search, Hits>>("search").run({"tea"}, key);
  }

  static std::string outcomes(const ChainReport& report) {
    std::string text;
    for (const StageReport& stage : report.stages) {
      text += fmt::format("{}:{} ", stage.name, name_of(stage.outcome));
    }
    return text;
  }

  LogCapture log;
};

TEST_F(Chains, RunInSequenceAndSideBySideAsTheSettingsSay) {
  start(search_module, R"(
    chain.search.stages = ["titles | tags", "merge", "sort"]
    stage.titles.mark = "zeal")");
  const std::string body = get("/find?text=tea").body;
  EXPECT_THAT(body, HasSubstr(R"("value":["tag tea","zeal tea"])"));
  EXPECT_THAT(body, HasSubstr(R"("variant":"default","degraded":false,"fell_back":false)"));
  EXPECT_EQ(outcomes(run(find()).report), "titles:done tags:done merge:done sort:done ");
}

TEST_F(Chains, CancelALateStageAndGoOnWithWhatThereIs) {
  begin(R"(stages = ["stuck | tags | broken", "merge", "dawdle", "sort"]
           budget = "1h"
           budgets = { stuck = "50ms", dawdle = "5ms" })");
  cancellations = 0;
  const auto [hits, report] = run(find());
  EXPECT_THAT(hits, ElementsAre("tag tea"));
  EXPECT_EQ(outcomes(report),
            "stuck:late tags:done broken:failed merge:done dawdle:late sort:done ");
  EXPECT_GE(report.stages[0].microseconds, 50'000U);
  EXPECT_TRUE(report.degraded);
  EXPECT_FALSE(report.fell_back);
  EXPECT_EQ(cancellations, 1);
  EXPECT_THAT(log.text(), HasSubstr("the stage broken"));
}

TEST_F(Chains, KeepTimeForTheFallbackEvenWithinACallersDeadline) {
  begin(R"(stages = ["stuck", "sort"]
           fallback = ["tags"]
           budget = "2h"
           reserve = "990ms")");
  const auto [hits, report] = run(timeout(1s, find()));
  EXPECT_THAT(hits, ElementsAre("tag tea"));
  EXPECT_EQ(outcomes(report), "stuck:late tags:done ");
  EXPECT_TRUE(report.fell_back);
}

TEST_F(Chains, FinishAFallbackThatIsItselfLate) {
  begin(R"(stages = ["stuck"]
           fallback = ["titles", "dawdle", "sort"]
           budget = "10ms")");
  EXPECT_THAT(outcomes(run(find()).report), ::testing::EndsWith("dawdle:late sort:done "));
}

TEST_F(Chains, NeverGoOnWithoutARequiredStage) {
  begin(R"(stages = ["tags", "censor"]
           fallback = ["titles"])");
  EXPECT_THAT(run(find()).value, ElementsAre("title tea"));
}

TEST_F(Chains, WithNoResultFailAndNameTheStage) {
  begin(R"(stages = ["stuck"]
           budget = "5ms")");
  const Error error = error_of(find());
  EXPECT_EQ(error.code(), Code::deadline_exceeded);
  EXPECT_THAT(error.message(), HasSubstr("the Chain search has no result: the stage stuck"));
}

TEST_F(Chains, PassOnTheClientsFaultInsteadOfFallingBack) {
  begin(R"(stages = ["refuse"]
           fallback = ["titles"])");
  EXPECT_EQ(get("/find?text=tea").status, 404);
}

TEST_F(Chains, EndWithTheirCaller) {
  begin(R"(stages = ["stuck"]
           fallback = ["titles"]
           budget = "1h")");
  cancellations = 0;
  const auto impatient = []() -> Step<ChainResult<Hits>> {
    co_await sleep(5ms);
    co_return ChainResult<Hits>{{"impatient"}};
  };
  EXPECT_THAT(run(any(find(), impatient())).value, ElementsAre("impatient"));
  EXPECT_EQ(cancellations, 1);
}

TEST_F(Chains, GiveEachKeyOneVariantByWeightAndMoveFewWhenAWeightGrows) {
  const auto deal = [&](int weight) {
    stop();
    begin(fmt::format(R"(stages = ["titles"]
                         log = true
                         variants.usual.weight = 90
                         variants.unused.weight = 0
                         variants.trial = {{ weight = {}, stages = ["tags"] }})",
                      weight));
    std::vector<bool> is_in_trial;
    for (int key = 0; key < 1000; ++key) {
      const auto [hits, report] = run(find(std::to_string(key)));
      is_in_trial.push_back(report.variant == "trial");
      EXPECT_EQ(hits.at(0), is_in_trial.back() ? "tag tea" : "title tea");
      EXPECT_NE(report.variant, "unused");
    }
    return is_in_trial;
  };
  const std::vector<bool> tenth = deal(10);
  const std::vector<bool> half = deal(90);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(tenth, true)), 100, 30);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(half, true)), 500, 50);
  EXPECT_TRUE(std::ranges::equal(tenth, half, std::less_equal()));
  EXPECT_THAT(log.text(), ::testing::ContainsRegex("Chain ran.*search.*trial"));
}

TEST_F(Chains, AreRefusedAtLoadWithTheCause) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"", "chain.search.stages: is missing"},
      {"stages = ['titels']", "no module has the stage \"titels\""},
      {"stages = ['sort']", "but is given nothing"},
      {"stages = ['number', 'sort']", "but is given int"},
      {"stages = ['titles', 'count']", "it ends with unsigned long"},
      {"stages = ['titles | number', 'merge']", "the stage number gives int, but titles"},
      {"stages = ['titles', 'sort | sort']", "cannot run beside others"},
      {"stages = ['foreign']", "is for the query int"},
      {"stages = ['titles']\nfallback = ['number']", "chain.search.fallback: it ends with int"},
      {"stages = ['titles']\nfallback = ['tags']\nreserve = '1s'", "less than the budget"},
      {"stages = ['titles']\nbudgets.tgas = '1ms'", "chain.search.budgets.tgas"},
      {"stages = ['titles']\nbudgets.titles = '1ms'", "nothing could cut it short"},
      {"stages = ['titles']\nvariants.a.weight = 0", "needs a weight above 0"},
      {"stages = ['titles']\n[stage.titles]\nmrak = 'x'", "mrak"},
  };
  for (const auto& [table, cause] : mistakes) {
    EXPECT_THAT(refusal_of(troubled_module, "[chain.search]\n" + table), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace gyre::testing
