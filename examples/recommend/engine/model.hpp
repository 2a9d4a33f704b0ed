// The model, as views of its Snapshot. `recommend-tool` writes it.
#pragma once

#include <gyre/snapshot.hpp>

#include "engine/search.hpp"

namespace recommend {

/// Raise it with any change to the parts.
inline constexpr int model_version = 1;

struct About {
  int version = model_version;
  /// 0 if there is no graph.
  std::size_t breadth = 0;
};

struct Model {
  explicit Model(const gyre::snapshot::File& file);

  /// Throws unless the parts agree with each other, and every number is finite.
  void validate() const;
  bool has_graph() const { return graph.breadth > 0; }
  std::vector<Match> search(const Search& wanted) const {
    return has_graph() ? search_graph(factors, graph, wanted) : search_exactly(factors, wanted);
  }

  gyre::snapshot::Ids items;
  Factors factors;
  Graph graph;
  /// From 0 to 1.
  gyre::snapshot::Table<float> popularity;
  /// With their cosines, the closest first.
  gyre::snapshot::Lists<Match> neighbours;
  gyre::snapshot::Lists<Row> item_genres;
  /// The most popular first.
  gyre::snapshot::Table<Row> chart;

  gyre::snapshot::Texts genres;
  gyre::snapshot::Lists<Row> genre_charts;

  gyre::snapshot::Ids users;
  gyre::snapshot::Matrix<float> user_factors;
  /// In the order of their rows.
  gyre::snapshot::Lists<Row> seen;
  /// The last few of those, the latest first.
  gyre::snapshot::Lists<Row> latest;
};

}  // namespace recommend
