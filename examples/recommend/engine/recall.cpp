#include "engine/recall.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/scoring.hpp"

namespace recommend {
namespace {

constexpr std::size_t most_anchors = 5;
/// Of each anchor's weight, as another comes.
constexpr float fading = 0.7F;
constexpr float weight_of_history = 0.5F;

void add_scaled(std::vector<float>& sum, std::span<const float> vector, float scale) {
  sum.resize(vector.size());
  for (std::size_t index = 0; index < sum.size(); ++index) {
    sum[index] += scale * vector[index];
  }
}

void normalise(std::vector<float>& vector) {
  const float norm = std::sqrt(dot(vector, vector));
  if (norm < 1e-20F) {
    vector.clear();
  }
  std::ranges::for_each(vector, [&](float& each) { each /= norm; });
}

void lean(const Model& model, Taste& taste, Row item, float pull) {
  if (const float norm = model.factors.norms[item]; norm > 0) {
    add_scaled(taste.vector, model.factors.vectors[item], pull / norm);
    normalise(taste.vector);
  }
}

void take_unseen(Slate& slate, std::span<const Row> chart, std::size_t count,
                 const std::function<Candidate(Row)>& describe) {
  for (auto item = chart.begin(); item != chart.end() && count > 0; ++item) {
    if (!slate.taste->seen.contains(*item)) {
      slate.candidates.push_back(describe(*item));
      --count;
    }
  }
}

Slate empty_slate(const SharedTaste& taste, std::size_t room) {
  Slate slate{taste};
  slate.candidates.reserve(room);
  return slate;
}

}  // namespace

SharedTaste taste_of_user(const Model& model, const std::string& user) {
  auto taste = std::make_shared<Taste>();
  if (const std::optional<Row> row = model.users.find(user)) {
    add_scaled(taste->vector, model.user_factors[*row], 1);
    normalise(taste->vector);
    taste->seen = Seen(model.seen[*row]);
    taste->anchors.reserve(most_anchors + 1);
    float weight = weight_of_history;
    for (const Row item : model.latest[*row]) {
      taste->anchors.push_back({item, weight});
      weight *= fading;
    }
  }
  return taste;
}

SharedTaste taste_of_item(const Model& model, const std::string& item) {
  if (!model.items.find(item)) {
    throw gyre::Error(gyre::Code::not_found, "there is no such item", "item");
  }
  auto taste = std::make_shared<Taste>();
  const Action liking{item, Verb::like};
  apply_actions(model, {&liking, 1}, *taste);
  return taste;
}

void apply_actions(const Model& model, std::span<const Action> actions, Taste& taste) {
  for (const auto& [id, verb] : actions) {
    const std::optional<Row> item = model.items.find(id);
    if (!item) {
      continue;
    }
    taste.seen.add(*item);
    std::erase_if(taste.anchors, [&](Match anchor) { return anchor.item == *item; });
    if (verb == Verb::dislike) {
      if (!taste.vector.empty()) {
        lean(model, taste, *item, -0.3F);
      }
      continue;
    }
    const float weight = verb == Verb::like ? 1 : 0.4F;
    lean(model, taste, *item, 0.6F * weight);
    std::ranges::for_each(taste.anchors, [](Match& anchor) { anchor.score *= fading; });
    taste.anchors.insert(taste.anchors.begin(), {*item, weight});
    taste.anchors.resize(std::min(taste.anchors.size(), most_anchors));
  }
}

Slate recall_by_factors(const Model& model, const SharedTaste& taste, std::size_t count) {
  Slate slate = empty_slate(taste, count);
  if (!taste->vector.empty()) {
    const auto has_seen = [&](Row item) { return taste->seen.contains(item); };
    for (const auto [item, score] : model.search({taste->vector, count, has_seen})) {
      slate.candidates.push_back({item, score, Source::factors});
    }
  }
  return slate;
}

Slate recall_neighbours(const Model& model, const SharedTaste& taste, std::size_t count) {
  Slate slate = empty_slate(taste, count + most_anchors);
  for (Row place = 0; place < taste->anchors.size(); ++place) {
    const auto [anchor, weight] = taste->anchors[place];
    std::size_t left = (count + taste->anchors.size() - 1) / taste->anchors.size();
    for (const auto [item, cosine] : model.neighbours[anchor]) {
      const auto is_same = [&](const Candidate& each) { return each.item == item; };
      if (left == 0) {
        break;
      }
      if (!taste->seen.contains(item) && std::ranges::none_of(slate.candidates, is_same)) {
        slate.candidates.push_back({item, cosine, Source::neighbours, place, weight * cosine});
        --left;
      }
    }
  }
  return slate;
}

Slate recall_by_genre(const Model& model, const SharedTaste& taste, std::size_t count) {
  constexpr std::size_t most_genres = 2;
  std::vector<Match> genres;
  for (const auto [anchor, weight] : taste->anchors) {
    for (const Row genre : model.item_genres[anchor]) {
      const auto found = std::ranges::find(genres, genre, &Match::item);
      (found != genres.end() ? *found : genres.emplace_back(genre, 0)).score += weight;
    }
  }
  std::ranges::stable_sort(genres, std::greater(), &Match::score);
  genres.resize(std::min(genres.size(), most_genres));
  Slate slate = empty_slate(taste, count + most_genres);
  for (const Match genre : genres) {
    take_unseen(slate, model.genre_charts[genre.item], (count + genres.size() - 1) / genres.size(),
                [&](Row item) {
                  return Candidate{item, model.popularity[item], Source::genres, genre.item};
                });
  }
  return slate;
}

Slate recall_popular(const Model& model, const SharedTaste& taste, std::size_t count) {
  Slate slate = empty_slate(taste, count);
  take_unseen(slate, model.chart.values(), count,
              [&](Row item) { return Candidate{item, model.popularity[item], Source::popular}; });
  return slate;
}

Slate merge(const std::vector<Slate>& slates) {
  std::size_t total = 0;
  std::size_t longest = 0;
  for (const Slate& slate : slates) {
    total += slate.candidates.size();
    longest = std::max(longest, slate.candidates.size());
  }
  Slate merged{slates.front().taste};
  std::vector<Candidate>& all = merged.candidates;
  all.reserve(total);
  // Open addressing, from an item to its place among them all.
  std::vector<Row> places(std::bit_ceil((2 * total) + 1), no_row);
  const auto add = [&](const Candidate& candidate) {
    std::size_t slot = candidate.item * 0x9e3779b1U >> 12 & (places.size() - 1);
    while (places[slot] != no_row && all[places[slot]].item != candidate.item) {
      slot = (slot + 1) & (places.size() - 1);
    }
    if (places[slot] == no_row) {
      places[slot] = static_cast<Row>(all.size());
      all.push_back(candidate);
    } else if (Candidate& known = all[places[slot]];
               candidate.closeness > known.closeness ||
               (known.closeness == 0 && candidate.source < known.source)) {
      known = candidate;
    }
  };
  for (std::size_t place = 0; place < longest; ++place) {
    for (const Slate& slate : slates) {
      if (place < slate.candidates.size()) {
        add(slate.candidates[place]);
      }
    }
  }
  return merged;
}

void drop_seen(Slate& slate) {
  std::erase_if(slate.candidates,
                [&](const Candidate& each) { return slate.taste->seen.contains(each.item); });
}

}  // namespace recommend
