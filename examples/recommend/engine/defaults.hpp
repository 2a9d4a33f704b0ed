// What the stages do unless their tables say otherwise.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

namespace recommend {

// How many candidates each source gives for ten results.
inline constexpr std::size_t from_factors = 30;
inline constexpr std::size_t from_neighbours = 20;
inline constexpr std::size_t from_genres = 10;
inline constexpr std::size_t from_popular = 15;
inline constexpr float usual_penalty = 0.1F;

/// More results take more candidates.
constexpr std::size_t scaled(std::size_t candidates, std::size_t results) {
  return std::max<std::size_t>((candidates * std::max<std::size_t>(results, 10) + 9) / 10, 1);
}

inline std::string redis_key(std::string_view item) {
  return std::string("item:").append(item);
}

}  // namespace recommend
