#include "tool/model_writer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "engine/model.hpp"
#include "engine/scoring.hpp"
#include "tool/graph.hpp"
#include "tool/parallel.hpp"

namespace recommend {
namespace {

using gyre::snapshot::Matrix;
using gyre::snapshot::Table;
using Rows = std::vector<Row>;

constexpr std::size_t neighbours_without_graph = 40;
constexpr std::size_t neighbours_with_graph = 10;
constexpr std::size_t latest_count = 5;
constexpr std::size_t chart_length = 100'000;
constexpr std::size_t genre_chart_length = 1'000;
constexpr double wanted_recall = 0.97;

Rows first_rows(std::size_t count) {
  Rows rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::span<const float> vector_of(const Vectors& vectors, Row row) {
  const std::size_t start = row * vectors.width;
  return start < vectors.values.size() ? std::span(&vectors.values[start], vectors.width)
                                       : std::span<const float>();
}

class ModelWriter {
 public:
  ModelWriter(const Dataset& data, const ModelOptions& options)
      : data_(data),
        options_(options),
        file_(options.path),
        width_((data.item_factors.width + lane_count - 1) / lane_count * lane_count) {}

  std::string write() {
    write_items();
    write_users();
    About about;
    if (order_.size() > options_.index_above) {
      about.breadth = write_graph();
    }
    write_neighbours();
    write_charts();
    file_.value("about", about);
    return file_.finish();
  }

 private:
  std::vector<float> padded(const Vectors& vectors, const Rows& rows) const {
    std::vector<float> values(rows.size() * width_);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      std::ranges::copy(vector_of(vectors, rows[index]), &values[index * width_]);
    }
    return values;
  }

  void write_items() {
    std::vector<float> norms;
    order_ = first_rows(data_.items.size());
    for (const Row item : order_) {
      const std::span<const float> vector = vector_of(data_.item_factors, item);
      norms.push_back(
          std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F)));
      if (!std::isfinite(norms.back())) {
        throw std::runtime_error("the factors of the item " + data_.items.ids[item] +
                                 " are too large");
      }
    }
    std::ranges::stable_sort(order_, std::greater(), [&](Row item) { return norms[item]; });
    row_of_.resize(order_.size());
    for (const Row item : order_) {
      row_of_[item] = static_cast<Row>(ids_.size());
      ids_.push_back(data_.items.ids[item]);
      norms_.push_back(norms[item]);
    }
    vectors_ = padded(data_.item_factors, order_);
    factors_ = {{vectors_.data(), order_.size(), width_}, Table<float>(norms_)};
    file_.ids("items", ids_);
    file_.matrix("item_factors", vectors_, width_);
    file_.table("norms", norms_);
  }

  void write_users() {
    user_vectors_ = padded(data_.user_factors, first_rows(data_.users.size()));
    std::vector<Rows> seen(data_.users.size());
    std::vector<Rows> latest(data_.users.size());
    counts_.resize(order_.size());
    for (Row user = 0; user < data_.histories.size(); ++user) {
      for (const Rating& rating : data_.histories[user] | std::views::reverse) {
        ++counts_[seen[user].emplace_back(row_of_[rating.item])];
      }
      latest[user] = seen[user];
      latest[user].resize(std::min(latest[user].size(), latest_count));
      std::ranges::sort(seen[user]);
    }
    file_.ids("users", data_.users.ids);
    file_.matrix("user_factors", user_vectors_, width_);
    file_.lists("seen", seen);
    file_.lists("latest", latest);
  }

  // Gives the least breadth that is accurate enough, or 0 if a scan would be as quick.
  std::size_t write_graph() {
    graph_ = build_graph(factors_);
    const Matrix<float> users(user_vectors_.data(), data_.users.size(), width_);
    const Trial trial(factors_, data_.user_factors.values.empty() ? factors_.vectors : users, 200,
                      0);
    for (std::size_t breadth = 100;; breadth += breadth / 4) {
      const auto [recall, milliseconds, exact] = trial.run(graph_.view(breadth));
      const bool is_useless =
          breadth * BuiltGraph::width > std::max<std::size_t>(order_.size(), 20'000);
      if (recall >= wanted_recall) {
        fmt::print(stderr, "the index finds {:.3f} of the best 100, in {:.2f} ms against {:.2f}\n",
                   recall, milliseconds, exact);
        file_.matrix("links", graph_.links, BuiltGraph::width);
        file_.table("entries", graph_.entries);
        return breadth;
      }
      if (is_useless) {
        fmt::print(stderr, "these factors have too little structure for an index\n");
        return 0;
      }
    }
  }

  // Found by dot product, which favours what many have had, and then put in order by cosine.
  std::vector<Match> neighbours_of(Row item) const {
    const std::span<const float> own = factors_.vectors[item];
    std::vector<Match> found;
    if (norms_[item] == 0) {
      return found;
    }
    if (graph_.links.empty()) {
      found = search_exactly(factors_, {own, 5 * neighbours_without_graph});
    }
    const std::span<const Row> linked =
        graph_.links.empty() ? std::span<const Row>() : graph_.view(0).links[item];
    for (const Row other : linked) {
      if (other != no_row) {
        found.push_back({other, dot(own, factors_.vectors[other])});
      }
    }
    std::erase_if(found, [&](Match each) { return each.item == item || each.score < 1e-30F; });
    for (Match& each : found) {
      each.score = std::min(each.score / norms_[item] / norms_[each.item], 1.0F);
    }
    std::ranges::stable_sort(found, std::greater(), &Match::score);
    const std::size_t most =
        graph_.links.empty() ? neighbours_without_graph : neighbours_with_graph;
    return {found.begin(), found.begin() + static_cast<long>(std::min(found.size(), most))};
  }

  void write_neighbours() {
    std::vector<std::vector<Match>> all(order_.size());
    for_each_index(all.size(), "finding neighbours",
                   [&](std::size_t item) { all[item] = neighbours_of(static_cast<Row>(item)); });
    file_.lists("neighbours", all);
  }

  // With no ratings, a long vector is the sign of a popular item.
  void write_charts() {
    const std::vector<float>& measure = data_.histories.empty() ? norms_ : counts_;
    Rows chart = first_rows(order_.size());
    std::ranges::sort(chart, [&](Row left, Row right) {
      return measure[left] != measure[right] ? measure[left] > measure[right]
                                             : comes_before(ids_[left], ids_[right]);
    });
    std::vector<float> popularity(chart.size());
    std::vector<Rows> item_genres(chart.size());
    std::vector<Rows> genre_charts(data_.genres.size());
    for (const Row row : chart) {
      popularity[row] = measure[row] > 0 ? measure[row] / measure[chart.front()] : 0;
      if (order_[row] < data_.listings.size()) {
        item_genres[row] = data_.listings[order_[row]].genres;
      }
      for (const Row genre : item_genres[row]) {
        Rows& own = genre_charts[genre];
        if (own.size() < genre_chart_length && (own.empty() || own.back() != row)) {
          own.push_back(row);
        }
      }
    }
    chart.resize(std::min(chart.size(), chart_length));
    file_.table("popularity", popularity);
    file_.table("chart", chart);
    file_.lists("item_genres", item_genres);
    file_.texts("genres", data_.genres.ids);
    file_.lists("genre_charts", genre_charts);
  }

  const Dataset& data_;
  const ModelOptions& options_;
  gyre::snapshot::Writer file_;
  std::size_t width_;

  /// The dataset's items in the model's order, and the other way round.
  Rows order_;
  Rows row_of_;
  std::vector<std::string> ids_;
  std::vector<float> vectors_;
  std::vector<float> norms_;
  std::vector<float> counts_;
  std::vector<float> user_vectors_;
  Factors factors_;
  BuiltGraph graph_;
};

}  // namespace

std::string write_model(const Dataset& data, const ModelOptions& options) {
  return ModelWriter(data, options).write();
}

}  // namespace recommend
