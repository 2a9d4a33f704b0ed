// Dot products on Highway's vectors, with the best instructions that the processor has.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace recommend {

/// Every vector is padded with zeros to a multiple of this.
inline constexpr std::size_t lane_count = 8;

float dot(std::span<const float> left, std::span<const float> right);
/// Of the query with as many consecutive rows as there are scores.
void score_run(std::span<const float> query, const float* rows, std::span<float> scores);
/// The same with chosen rows, which are fetched side by side.
void score_chosen(std::span<const float> query, const float* rows,
                  std::span<const std::uint32_t> chosen, float* scores);

/// For each score, how many are higher. There is a multiple of `lane_count` of them.
void count_higher(std::span<const float> scores, std::uint32_t* counts);

/// Few scores are placed sooner by comparing them all than by a sort's mispredicted branches.
template <class Scored>
void put_best_first(std::vector<Scored>& all) {
  constexpr std::size_t few = 160;
  if (all.size() > few) {
    std::ranges::stable_sort(all, std::greater(), &Scored::score);
    return;
  }
  std::array<float, few + lane_count> scores;
  std::fill_n(std::ranges::transform(all, scores.begin(), &Scored::score).out, lane_count,
              -std::numeric_limits<float>::infinity());
  std::array<std::uint32_t, few> places;
  count_higher({scores.data(), (all.size() + lane_count - 1) / lane_count * lane_count},
               places.data());
  std::array<std::uint8_t, few> ties{};
  for (std::size_t index = 0; index < all.size(); ++index) {
    places[index] += ties[places[index]]++;
  }
  alignas(Scored) std::array<std::byte, few * sizeof(Scored)> room;
  auto* before = reinterpret_cast<Scored*>(room.data());
  std::uninitialized_copy(all.begin(), all.end(), before);
  for (std::size_t index = 0; index < all.size(); ++index) {
    all[std::min<std::size_t>(places[index], all.size() - 1)] = before[index];
  }
}

}  // namespace recommend
