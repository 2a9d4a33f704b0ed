// What the stages pass to each other. Items are rows of the model that the request began with.
#pragma once

#include <algorithm>
#include <bitset>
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

/// The items that someone has had. Most that are asked about are popular, and so in the first rows.
class Seen {
 public:
  Seen() = default;
  /// They are in order, and are kept by reference.
  explicit Seen(std::span<const Row> items) : sorted_(items) {
    for (; !sorted_.empty() && sorted_.front() < first_.size(); sorted_ = sorted_.subspan(1)) {
      first_[sorted_.front()] = true;
    }
  }

  void add(Row item) {
    if (item < first_.size()) {
      first_[item] = true;
    } else {
      added_.push_back(item);
    }
  }

  bool contains(Row item) const {
    return item < first_.size() ? first_[item]
                                : std::ranges::binary_search(sorted_, item) ||
                                      std::ranges::find(added_, item) != added_.end();
  }

 private:
  std::bitset<4096> first_;
  std::span<const Row> sorted_;
  std::vector<Row> added_;
};

/// What someone wants, and has had.
struct Taste {
  /// Of unit length, or empty if nothing is known.
  std::vector<float> vector;
  /// Items to find more like, with their weights.
  std::vector<Match> anchors;
  Seen seen;
};

/// A job off the loop may outlast its request.
using SharedTaste = std::shared_ptr<Taste>;

enum class Source : std::uint8_t { factors, neighbours, genres, popular };

struct Candidate {
  Row item;
  float score;
  Source source;
  /// Which anchor, or the row of which genre, it was found by.
  Row cause = no_row;
  /// How near it is to the anchors.
  float closeness = 0;
  /// Null if they have not come.
  const Features* features = nullptr;
};

struct Slate {
  std::shared_ptr<const Taste> taste;
  std::vector<Candidate> candidates;
  /// One for each of the taste's anchors, once they have been asked for.
  std::vector<const Features*> anchor_features;
  /// Keeps the features.
  std::shared_ptr<void> store;
  /// The code that has put them in order.
  std::string ranker = "none";

  /// Calls `ask(item, place)` for each item whose features are wanted.
  void want_features(auto ask) {
    for (Candidate& candidate : candidates) {
      ask(candidate.item, candidate.features);
    }
    anchor_features.resize(taste->anchors.size());
    for (std::size_t index = 0; index < anchor_features.size(); ++index) {
      ask(taste->anchors[index].item, anchor_features[index]);
    }
  }
};

}  // namespace recommend
