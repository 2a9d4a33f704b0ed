#include "engine/model.hpp"

#include <algorithm>
#include <cmath>

#include "engine/scoring.hpp"

namespace recommend {
namespace {

void require(bool holds, const char* problem) {
  if (!holds) {
    throw gyre::Error(gyre::Code::internal, problem);
  }
}

bool are_finite(std::span<const float> numbers) {
  return std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); });
}

bool are_below(std::span<const Row> rows, std::size_t count) {
  return std::ranges::all_of(rows, [&](Row row) { return row < count; });
}

}  // namespace

Model::Model(const gyre::snapshot::File& file) {
  const auto about = file.value<About>("about");
  require(about.version == model_version, "it is another version of the model; make it again");
  items = file.ids("items");
  factors = {file.matrix<float>("item_factors"), file.table<float>("norms")};
  if (about.breadth > 0) {
    graph = {file.matrix<Row>("links"), file.table<Row>("entries"), about.breadth};
  }
  popularity = file.table<float>("popularity");
  neighbours = file.lists<Match>("neighbours");
  item_genres = file.lists<Row>("item_genres");
  chart = file.table<Row>("chart");
  genres = file.texts("genres");
  genre_charts = file.lists<Row>("genre_charts");
  users = file.ids("users");
  user_factors = file.matrix<float>("user_factors");
  seen = file.lists<Row>("seen");
  latest = file.lists<Row>("latest");
}

void Model::validate() const {
  const std::size_t count = items.size();
  require(count > 0, "it has no items");
  for (const std::size_t size : {factors.vectors.size(), factors.norms.size(), popularity.size(),
                                 neighbours.size(), item_genres.size()}) {
    require(size == count, "its parts disagree on the number of items");
  }
  for (const std::size_t size : {user_factors.size(), seen.size(), latest.size()}) {
    require(size == users.size(), "its parts disagree on the number of users");
  }
  require(user_factors.columns() == factors.vectors.columns() &&
              user_factors.columns() % lane_count == 0,
          "its users and items have different numbers of factors");
  require(are_finite(factors.vectors.values()) && are_finite(user_factors.values()) &&
              are_finite(factors.norms.values()) && are_finite(popularity.values()),
          "it has a number that is not finite");
  const auto is_link = [&](Row row) { return row < count || row == no_row; };
  const auto is_match = [&](Match each) { return each.item < count && std::isfinite(each.score); };
  require(are_below(chart.values(), count) && are_below(genre_charts.values(), count) &&
              are_below(seen.values(), count) && are_below(latest.values(), count) &&
              are_below(graph.entries.values(), count) &&
              std::ranges::all_of(graph.links.values(), is_link) &&
              std::ranges::all_of(neighbours.values(), is_match) &&
              are_below(item_genres.values(), genres.size()) &&
              genre_charts.size() == genres.size() && (!has_graph() || graph.links.size() == count),
          "it names an item or a genre that it lacks");
}

}  // namespace recommend
