#include "app/hot_keys.hpp"

#include <algorithm>

#include "app/call_chain.hpp"
#include "core/random.hpp"

namespace gyre {
namespace {

constexpr unsigned mean_gap = 16;
// One more than a description shows.
constexpr std::size_t longest_key = 65;

}  // namespace

// Each place holds a majority vote among the keys that share it, so a key's count is too low by
// about 1/256 of all calls. The gaps vary, or else keys that take turns could hide each other.
void HotKeys::sample(const Call& call) {
  until_sample_ = 1 + static_cast<unsigned>(draw_random() % ((2 * mean_gap) - 1));
  const std::string_view key = call.key.substr(0, longest_key);
  Candidate& held = candidates_[call.slot % candidates_.size()];
  if (held.votes == 0) {
    held.type = call.type;
    held.key = key;
    held.slot = call.slot;
  }
  held.votes += held.slot == call.slot && held.key == key && held.type == call.type ? 1 : -1;
}

std::vector<HotKey> HotKeys::take() {
  std::vector<HotKey> hot;
  for (Candidate& each : candidates_) {
    // One sample alone says nothing.
    if (const unsigned votes = std::exchange(each.votes, 0); votes > 1) {
      hot.push_back({describe_session(each.type, each.key), static_cast<double>(votes) * mean_gap});
    }
  }
  std::ranges::sort(hot, std::greater(), &HotKey::calls);
  hot.resize(std::min(hot.size(), most_shown));
  return hot;
}

}  // namespace gyre
