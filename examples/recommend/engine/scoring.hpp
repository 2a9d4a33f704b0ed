// Dot products on Highway's vectors, with the best instructions that the processor has.
#pragma once

#include <cstdint>
#include <span>

namespace recommend {

/// Every vector is padded with zeros to a multiple of this.
inline constexpr std::size_t lane_count = 8;

float dot(std::span<const float> left, std::span<const float> right);
/// Of the query with as many consecutive rows as there are scores.
void score_run(std::span<const float> query, const float* rows, std::span<float> scores);
/// The same with chosen rows, which are fetched side by side.
void score_chosen(std::span<const float> query, const float* rows,
                  std::span<const std::uint32_t> chosen, float* scores);

}  // namespace recommend
