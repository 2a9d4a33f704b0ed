// What the stages pass to each other. Items are rows of the model that the request began with.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "engine/search.hpp"

namespace recommend {

struct Query {
  /// Or the item, for similar ones.
  std::string subject;
  std::size_t count;
};

enum class Verb { like, view, dislike };

/// It names its item by id, since it outlasts models.
struct Action {
  std::string item;
  Verb verb;
};

/// What a store says of an item, which may change between models.
struct Features {
  std::string title;
  /// From -1 to 1: how much better it is rated than most.
  float quality = 0;
  bool available = true;
};

/// What someone wants, and has had.
struct Taste {
  bool has_seen(Row item) const {
    return std::ranges::binary_search(seen, item) ||
           std::ranges::find(acted_on, item) != acted_on.end();
  }

  /// Of unit length, or empty if nothing is known.
  std::vector<float> vector;
  /// Items to find more like, with their weights.
  std::vector<Match> anchors;
  std::span<const Row> seen;
  std::vector<Row> acted_on;
};

/// A job off the loop may outlast its request.
using SharedTaste = std::shared_ptr<Taste>;

enum class Source : std::uint8_t { factors, neighbours, genres, popular };

struct Candidate {
  Row item;
  float score;
  Source source;
  /// The anchor or the genre that it was found by.
  Row cause = no_row;
  /// How near it is to the anchors.
  float closeness = 0;
  /// Null if they have not come.
  const Features* features = nullptr;
  const Features* cause_features = nullptr;
};

struct Slate {
  std::shared_ptr<const Taste> taste;
  std::vector<Candidate> candidates;
  /// Keeps the candidates' features.
  std::shared_ptr<void> store;
  /// The code that has put them in order.
  std::string ranker = "none";
};

}  // namespace recommend
