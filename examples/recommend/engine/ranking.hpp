// Puts candidates in order.
#pragma once

#include "engine/model.hpp"
#include "engine/slate.hpp"

namespace recommend {

/// Beside that of the factors' score, which is 1 for the best candidate.
struct Weights {
  float closeness = 0.2F;
  float popularity = 0.1F;
  float quality = 0.1F;
};

/// Also drops what is not available.
void rank(const Model& model, const Weights& weights, Slate& slate);

/// Keeps `count`. Each loses up to `penalty` for having the genres of those above it.
void diversify(const Model& model, std::size_t count, float penalty, Slate& slate);

}  // namespace recommend
