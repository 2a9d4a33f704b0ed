// Accumulator and Transient.

#include <gyre/app/accumulator.hpp>
#include <gyre/app/transient.hpp>
#include <gyre/gyre.hpp>
#include <gyre/testing.hpp>

#include "support/loop_test.hpp"

struct Votes {
  std::int64_t count = 0;

  void merge(const Votes& part) { count += part.count; }
  std::int64_t read() const { return count; }
};

struct Notebook {
  gyre::Transient<int> visits;
  int lines = 0;

  int write() {
    ++*visits;
    if (++lines > 2) {
      throw gyre::Error(gyre::Code::conflict, "it is full");
    }
    return *visits;
  }
  int count_visits() const { return *visits; }
};

namespace {

using namespace std::chrono_literals;
using gyre::testing::error_from;
using testing::HasSubstr;

struct Ballot {
  std::string choice;
};

struct Vote {
  gyre::Accumulator<Votes> votes{{.every = 1s}};

  void operator()(const Ballot& ballot) const { ++votes[ballot.choice].count; }
};

void election(gyre::App& app) {
  app.session<Votes, &Votes::merge, &Votes::read>({.durable = true});
  app.cmd<Vote>("POST /vote");
}

std::int64_t count_in(gyre::TestApp& app, const std::string& choice) {
  return app.run(app.handle<gyre::Sessions<Votes>>()[choice].call<&Votes::read>());
}

TEST(Accumulator, MergesEachWorkersPartOnceThroughSwapsAndMoves) {
  gyre::TestApp app(election);
  for (int round = 1; round <= 3; ++round) {
    for (int vote = 0; vote < 20; ++vote) {
      app.post("/vote", Ballot{"yes"});
    }
    app.swap_to(election);
    app.move("yes", (app.owner_of("yes") + 1) % 3);
    app.advance(2s);
    EXPECT_EQ(count_in(app, "yes"), 20 * round);
  }
  EXPECT_THAT(app.metrics(),
              testing::ContainsRegex(R"(calls_total\{type="Votes"\} (1?[0-9]|2[01])\s)"));
}

TEST(Accumulator, RefusesKeysBeyondItsBoundUntilItHasMerged) {
  gyre::TestApp app(election, {.workers = 1, .settings = "accumulator.votes.max_keys = 1"});
  EXPECT_EQ(app.post("/vote", Ballot{"yes"}).status, 204);
  EXPECT_EQ(app.post("/vote", Ballot{"no"}).status, 503);
  app.advance(2s);
  EXPECT_EQ(app.post("/vote", Ballot{"no"}).status, 204);
}

TEST(Accumulator, NeedsItsTypeToListMerge) {
  const auto unlisted = [](gyre::App& app) {
    app.session<Votes, &Votes::read>();
    app.cmd<Vote>("POST /vote");
  };
  EXPECT_THAT(error_from([&] { gyre::TestApp(+unlisted).get("/"); }).message(),
              HasSubstr("add &Votes::merge"));
}

TEST(Transient, StartsAfreshWheneverItsSessionsObjectDoes) {
  const auto notebooks = +[](gyre::App& app) {
    app.session<Notebook, &Notebook::write, &Notebook::count_visits>({.durable = true});
  };
  gyre::TestApp app(notebooks);
  const auto notebook = [&] { return app.handle<gyre::Sessions<Notebook>>()["ann"]; };
  EXPECT_EQ(app.run(notebook().call<&Notebook::write>()), 1);
  EXPECT_EQ(app.run(notebook().call<&Notebook::count_visits>()), 1);
  app.swap_to(notebooks);
  EXPECT_EQ(app.run(notebook().call<&Notebook::write>()), 1);
  EXPECT_THROW(app.run(notebook().call<&Notebook::write>()), gyre::Error);
  EXPECT_EQ(app.run(notebook().call<&Notebook::count_visits>()), 0);
}

}  // namespace
