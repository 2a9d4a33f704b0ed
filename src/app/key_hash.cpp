#include "app/key_hash.hpp"

#include <xxhash.h>

#include <random>

#include "core/simulation.hpp"

namespace gyre {

// A Simulation has to walk its tables in the same order each time.
KeyHash::KeyHash() {
  static const std::uint64_t secret = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  seed = Simulation::present() == nullptr ? secret : 0;
}

std::size_t KeyHash::operator()(std::string_view key) const {
  return XXH3_64bits_withSeed(key.data(), key.size(), seed);
}

}  // namespace gyre
