#include "tool/als.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include <random>

#include "tool/parallel.hpp"

namespace recommend {
namespace {

using Lists = std::vector<std::vector<Row>>;

// Each is a column.
Eigen::Map<Eigen::MatrixXf> view(Vectors& vectors) {
  const auto width = static_cast<Eigen::Index>(vectors.width);
  return {vectors.values.data(), width, std::ssize(vectors.values) / width};
}

void solve(Vectors& unknown, Vectors& known, const Lists& interactions, const AlsOptions& options) {
  const auto others = view(known);
  Eigen::MatrixXf common = others * others.transpose();
  common.diagonal().array() += options.regularisation;
  for_each_index(interactions.size(), "solving", [&](std::size_t index) {
    if (interactions[index].empty()) {
      view(unknown).col(static_cast<Eigen::Index>(index)).setZero();
      return;
    }
    const Eigen::MatrixXf met = others(Eigen::all, interactions[index]);
    const Eigen::MatrixXf system = common + options.confidence * met * met.transpose();
    view(unknown).col(static_cast<Eigen::Index>(index)) =
        system.llt().solve((1 + options.confidence) * met.rowwise().sum());
  });
}

}  // namespace

void train(Dataset& data, const AlsOptions& options) {
  Lists of_users(data.users.size());
  Lists of_items(data.items.size());
  for (Row user = 0; user < data.histories.size(); ++user) {
    for (const Rating& rating : data.histories[user]) {
      of_users[user].push_back(rating.item);
      of_items[rating.item].push_back(user);
    }
  }
  const auto width = static_cast<std::size_t>(options.factors);
  data.user_factors = {width, std::vector<float>(of_users.size() * width)};
  data.item_factors = {width, std::vector<float>(of_items.size() * width)};
  std::mt19937 random(1);
  std::normal_distribution<float> small(0, 0.1F);
  std::ranges::generate(data.item_factors.values, [&] { return small(random); });
  Progress progress("training", options.rounds);
  for (int round = 0; round < options.rounds; progress.reach(++round)) {
    solve(data.user_factors, data.item_factors, of_users, options);
    solve(data.item_factors, data.user_factors, of_items, options);
  }
}

}  // namespace recommend
