#include "event.hpp"

#include <xxhash.h>

#include <gyre/core/time.hpp>

namespace collect {

std::uint64_t hash_of(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

Time time_now() {
  return std::chrono::floor<gyre::Duration>(gyre::WallClock::now().time_since_epoch()).count();
}

}  // namespace collect
