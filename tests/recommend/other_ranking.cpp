// Ranking code to swap in. Each of its stages leaves a mark, so a mixed reply would show.

#include <gyre/chain.hpp>

#include "engine/slate.hpp"

void gyre_module(gyre::App& app) {
  using namespace recommend;
  app.stage("rank", [](const Query& /*query*/, Slate& slate) -> gyre::Step<> {
    co_await gyre::sleep(std::chrono::milliseconds(1));
    slate.ranker = "other";
  });
  app.stage("diversify", [](const Query& /*query*/, Slate& slate) {
    for (Candidate& candidate : slate.candidates) {
      candidate.score = -1;
    }
  });
}
