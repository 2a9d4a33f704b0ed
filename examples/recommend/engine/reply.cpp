#include "engine/reply.hpp"

namespace recommend {
namespace {

std::string why(const Model& model, const Slate& slate, const Candidate& candidate) {
  switch (candidate.source) {
    case Source::factors:
      return "fits your taste";
    case Source::neighbours:
      return !slate.anchor_features.empty() && slate.anchor_features[candidate.cause] != nullptr
                 ? "like " + slate.anchor_features[candidate.cause]->title
                 : std::string("like item ")
                       .append(model.items[slate.taste->anchors[candidate.cause].item]);
    case Source::genres:
      return std::string("popular in ").append(model.genres[candidate.cause]);
    case Source::popular:
      break;
  }
  return "popular";
}

}  // namespace

std::vector<Item> describe(const Model& model, const Slate& slate, std::size_t count) {
  std::vector<Item> items;
  items.reserve(count);
  for (const Candidate& each : slate.candidates) {
    if (items.size() == count) {
      break;
    }
    // There may have been no time to rank.
    if (each.features != nullptr && !each.features->available) {
      continue;
    }
    items.emplace_back(
        std::string(model.items[each.item]),
        each.features != nullptr ? std::optional(each.features->title) : std::nullopt, each.score,
        why(model, slate, each));
  }
  return items;
}

}  // namespace recommend
