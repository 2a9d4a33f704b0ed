#include "engine/ranking.hpp"

#include <algorithm>
#include <bit>

#include "engine/scoring.hpp"

namespace recommend {

void rank(const Model& model, const Weights& weights, Slate& slate) {
  std::vector<Candidate>& all = slate.candidates;
  std::erase_if(all, [](const Candidate& each) {
    return each.features != nullptr && !each.features->available;
  });
  const std::vector<float>& taste = slate.taste->vector;
  float best = 0;
  for (Candidate& each : all) {
    each.score =
        taste.empty() ? model.popularity[each.item] : dot(taste, model.factors.vectors[each.item]);
    best = std::max(best, each.score);
  }
  for (Candidate& each : all) {
    each.score = (best > 0 ? each.score / best : 0) + (weights.closeness * each.closeness) +
                 (weights.popularity * model.popularity[each.item]) +
                 (weights.quality * (each.features != nullptr ? each.features->quality : 0));
  }
  put_best_first(all);
  slate.ranker = "linear";
}

// Genres are told apart by their row modulo 64, which is near enough for a penalty.
void diversify(const Model& model, std::size_t count, float penalty, Slate& slate) {
  struct Option {
    Candidate candidate;
    std::uint64_t genres = 0;
    /// The sum of its likenesses to those that are chosen.
    float likeness = 0;
  };
  std::vector<Candidate>& all = slate.candidates;
  std::vector<Option> options(std::min(all.size(), 2 * count));
  for (std::size_t index = 0; index < options.size(); ++index) {
    options[index].candidate = all[index];
    for (const Row genre : model.item_genres[all[index].item]) {
      options[index].genres |= std::uint64_t{1} << (genre % 64);
    }
  }
  all.clear();
  while (all.size() < count && !options.empty()) {
    const float scale = penalty / static_cast<float>(std::max<std::size_t>(all.size(), 1));
    const auto chosen = std::ranges::max_element(options, {}, [&](const Option& option) {
      return option.candidate.score - (scale * option.likeness);
    });
    const std::uint64_t genres = chosen->genres;
    all.push_back(chosen->candidate);
    options.erase(chosen);
    for (Option& option : options) {
      if (const std::uint64_t shared = option.genres & genres; shared != 0) {
        option.likeness += static_cast<float>(std::popcount(shared)) /
                           static_cast<float>(std::popcount(option.genres | genres));
      }
    }
  }
}

}  // namespace recommend
