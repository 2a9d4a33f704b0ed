#include "tool/graph.hpp"

// Its own prefetching reads past the end of a list.
#define NO_MANUAL_VECTORIZATION
#include <hnswlib/hnswlib.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#include "engine/scoring.hpp"
#include "tool/parallel.hpp"

namespace recommend {
namespace {

constexpr std::size_t build_breadth = 100;
constexpr std::size_t most_entries = 256;
constexpr std::size_t wanted_count = 100;

class DotSpace final : public hnswlib::SpaceInterface<float> {
 public:
  explicit DotSpace(std::size_t width) : width_(width) {}

  std::size_t get_data_size() override { return width_ * sizeof(float); }
  void* get_dist_func_param() override { return &width_; }
  hnswlib::DISTFUNC<float> get_dist_func() override {
    return [](const void* left, const void* right, const void* width) {
      const std::size_t size = *static_cast<const std::size_t*>(width);
      return -dot({static_cast<const float*>(left), size},
                  {static_cast<const float*>(right), size});
    };
  }

 private:
  std::size_t width_;
};

template <class Work>
double milliseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

// hnswlib can search only its own heap, so its links are copied out for every worker to map.
BuiltGraph build_graph(const Factors& factors) {
  const std::size_t count = factors.vectors.size();
  DotSpace space(factors.vectors.columns());
  hnswlib::HierarchicalNSW<float> index(&space, count, BuiltGraph::width / 2, build_breadth);
  index.addPoint(factors.vectors[0].data(), 0);
  for_each_index(count - 1, "building the index", [&](std::size_t before) {
    index.addPoint(factors.vectors[before + 1].data(), before + 1);
  });
  const auto row_of = [&](Row node) { return static_cast<Row>(index.getExternalLabel(node)); };
  BuiltGraph graph{std::vector<Row>(count * BuiltGraph::width, no_row), std::vector<Row>(count)};
  for (Row node = 0; node < count; ++node) {
    hnswlib::linklistsizeint* list = index.get_linklist0(node);
    std::transform(list + 1, list + 1 + index.getListCount(list),
                   &graph.links[row_of(node) * BuiltGraph::width], row_of);
  }
  std::iota(graph.entries.begin(), graph.entries.end(), 0);
  std::ranges::stable_sort(graph.entries, std::greater(),
                           [&](Row node) { return index.element_levels_[node]; });
  graph.entries.resize(std::min(count, most_entries));
  std::ranges::transform(graph.entries, graph.entries.begin(), row_of);
  return graph;
}

Trial::Trial(const Factors& factors, gyre::snapshot::Matrix<float> queries, std::size_t count,
             std::size_t first)
    : factors_(factors) {
  const std::size_t step = std::max<std::size_t>(queries.size() / count, 2);
  for (std::size_t row = std::min(first, queries.size() - 1); row < queries.size(); row += step) {
    queries_.push_back(queries[row]);
  }
  exact_milliseconds_ = milliseconds_of([&] {
    for (const std::span<const float> query : queries_) {
      truths_.push_back(search_exactly(factors, {query, wanted_count}));
    }
  });
}

// An item that ties with the last of the true best is as good as one of them.
Accuracy Trial::run(const Graph& graph) const {
  std::vector<std::vector<Match>> answers;
  const double milliseconds = milliseconds_of([&] {
    for (const std::span<const float> query : queries_) {
      answers.push_back(search_graph(factors_, graph, {query, wanted_count}));
    }
  });
  double found = 0;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const auto is_true = [&](Match match) { return match.score >= truths_[index].back().score; };
    found += static_cast<double>(std::ranges::count_if(answers[index], is_true)) /
             static_cast<double>(truths_[index].size());
  }
  const auto count = static_cast<double>(queries_.size());
  return {found / count, milliseconds / count, exact_milliseconds_ / count};
}

}  // namespace recommend
