// Finds the items whose factors have the highest dot product with a query.
#pragma once

#include <functional>
#include <vector>

#include <gyre/app/snapshot_parts.hpp>

namespace recommend {

using gyre::snapshot::Row;

inline constexpr Row no_row = UINT32_MAX;

struct Match {
  Row item;
  float score;
};

/// The items' factors, from the longest vector to the shortest.
struct Factors {
  gyre::snapshot::Matrix<float> vectors;
  gyre::snapshot::Table<float> norms;
};

/// The lowest layer of an HNSW graph, and the nodes of its top layers to start from.
struct Graph {
  /// Each row ends early with `no_row`.
  gyre::snapshot::Matrix<Row> links;
  gyre::snapshot::Table<Row> entries;
  /// How many of the best so far a search keeps following.
  std::size_t breadth = 0;
};

struct Search {
  std::span<const float> query;
  std::size_t count;
  /// Items to leave out.
  std::function<bool(Row)> is_unwanted = [](Row /*item*/) { return false; };
};

/// Both give the best first.
std::vector<Match> search_exactly(const Factors& factors, const Search& search);
std::vector<Match> search_graph(const Factors& factors, const Graph& graph, const Search& search);

}  // namespace recommend
