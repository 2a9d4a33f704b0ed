// Builds the approximate index on hnswlib, and measures it.
#pragma once

#include "engine/search.hpp"

namespace recommend {

struct BuiltGraph {
  static constexpr std::size_t width = 32;

  Graph view(std::size_t breadth) const {
    return {
        {links.data(), links.size() / width, width}, gyre::snapshot::Table<Row>(entries), breadth};
  }

  std::vector<Row> links;
  std::vector<Row> entries;
};

BuiltGraph build_graph(const Factors& factors);

struct Accuracy {
  /// The share of the true best hundred that it finds.
  double recall;
  double milliseconds;
  double exact_milliseconds;
};

/// On about `count` rows of `queries`, evenly spaced from `first`.
class Trial {
 public:
  Trial(const Factors& factors, gyre::snapshot::Matrix<float> queries, std::size_t count,
        std::size_t first);

  Accuracy run(const Graph& graph) const;

 private:
  const Factors& factors_;
  std::vector<std::span<const float>> queries_;
  std::vector<std::vector<Match>> truths_;
  double exact_milliseconds_;
};

}  // namespace recommend
