#include "engine/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <queue>

#include "engine/scoring.hpp"

namespace recommend {
namespace {

constexpr std::size_t block_size = 64;

constexpr auto is_better = [](const Match& left, const Match& right) {
  return left.score > right.score;
};

/// The best so many of what it is offered. It is trimmed now and then, which beats a heap.
class Shortlist {
 public:
  explicit Shortlist(std::size_t count) : count_(count) {
    matches_.reserve((2 * count) + block_size);
  }

  /// Only a score above this can get in.
  float bar() const { return bar_; }

  void add(Match match) { matches_.push_back(match); }

  void trim_if_long() {
    if (matches_.size() >= 2 * count_) {
      trim();
    }
  }

  std::vector<Match> finish() && {
    trim();
    return std::move(matches_);
  }

 private:
  void trim() {
    put_best_first(matches_);
    if (matches_.size() > count_) {
      bar_ = matches_[count_ - 1].score;
      matches_.resize(count_);
    }
  }

  std::size_t count_;
  float bar_ = -std::numeric_limits<float>::infinity();
  std::vector<Match> matches_;
};

}  // namespace

// No score exceeds the product of the two norms, so the scan can stop when that falls too low.
std::vector<Match> search_exactly(const Factors& factors, const Search& search) {
  const float query_norm = std::sqrt(dot(search.query, search.query));
  Shortlist best(search.count);
  std::array<float, block_size> room{};
  std::array<Row, block_size> passing{};
  for (Row first = 0; first < factors.vectors.size(); first += room.size()) {
    if (query_norm * factors.norms[first] <= best.bar()) {
      break;
    }
    const std::span scores(room.data(), std::min(room.size(), factors.vectors.size() - first));
    score_run(search.query, factors.vectors[first].data(), scores);
    // Which scores pass cannot be predicted, so they are gathered with no branch.
    std::size_t passed = 0;
    for (Row index = 0; index < scores.size(); ++index) {
      passing[passed] = index;
      passed += scores[index] > best.bar() ? 1 : 0;
    }
    for (const Row index : std::span(passing).first(passed)) {
      if (!search.is_unwanted(first + index)) {
        best.add({first + index, scores[index]});
      }
    }
    best.trim_if_long();
  }
  return std::move(best).finish();
}

std::vector<Match> search_graph(const Factors& factors, const Graph& graph, const Search& search) {
  const auto is_worse = [](const Match& left, const Match& right) {
    return is_better(right, left);
  };
  std::priority_queue<Match, std::vector<Match>, decltype(is_worse)> to_follow;
  std::priority_queue<Match, std::vector<Match>, decltype(is_better)> best;
  const std::size_t breadth = std::max(graph.breadth, search.count);
  const auto is_worth = [&](float score) {
    return best.size() < breadth || score >= best.top().score;
  };
  std::vector<bool> is_met(factors.vectors.size());
  std::vector<Row> fresh;
  std::vector<float> scores;
  const auto meet = [&](std::span<const Row> items) {
    fresh.clear();
    for (const Row item : items) {
      if (item != no_row && !is_met[item]) {
        is_met[item] = true;
        fresh.push_back(item);
      }
    }
    scores.resize(fresh.size());
    score_chosen(search.query, factors.vectors.values().data(), fresh, scores.data());
    for (std::size_t index = 0; index < fresh.size(); ++index) {
      if (const Match match{fresh[index], scores[index]}; is_worth(match.score)) {
        to_follow.push(match);
        if (!search.is_unwanted(match.item)) {
          best.push(match);
        }
        if (best.size() > breadth) {
          best.pop();
        }
      }
    }
  };
  meet(graph.entries.values());
  while (!to_follow.empty() && is_worth(to_follow.top().score)) {
    const Row item = to_follow.top().item;
    to_follow.pop();
    if (!to_follow.empty()) {
      __builtin_prefetch(graph.links[to_follow.top().item].data());
    }
    meet(graph.links[item]);
  }
  Shortlist found(search.count);
  for (; !best.empty(); best.pop()) {
    found.add(best.top());
  }
  return std::move(found).finish();
}

}  // namespace recommend
