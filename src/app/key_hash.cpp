#include "app/key_hash.hpp"

#include <xxhash.h>

#include <random>

namespace gyre {

std::size_t KeyHash::operator()(std::string_view key) const {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  return XXH3_64bits_withSeed(key.data(), key.size(), seed);
}

}  // namespace gyre
