// The stages that put candidates in order, in a module of their own.

#include "engine/ranking.hpp"

#include <gyre/chain.hpp>

#include "engine/defaults.hpp"

namespace recommend {
namespace {

struct Rank {
  gyre::Snapshot<Model> model;
  Weights weights;  // [stage.rank.weights]

  void operator()(const Query& /*query*/, Slate& slate) const { rank(*model, weights, slate); }
};

struct Diversify {
  gyre::Snapshot<Model> model;
  float penalty = usual_penalty;

  void operator()(const Query& query, Slate& slate) const {
    diversify(*model, query.count, penalty, slate);
  }
};

}  // namespace
}  // namespace recommend

void gyre_module(gyre::App& app) {
  app.stage<recommend::Rank>("rank");
  app.stage<recommend::Diversify>("diversify");
}
