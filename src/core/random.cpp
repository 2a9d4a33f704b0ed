#include "core/random.hpp"

#include <random>

namespace gyre {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t state = 0;

[[gnu::cold]] std::uint64_t fresh_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

// Wang Yi's wyrand: a counter with an odd step, and the two halves of a product.
std::uint64_t draw_random() {
  state = (state != 0 ? state : fresh_seed()) + 0xa0761d6478bd642f;
  const __uint128_t product = static_cast<__uint128_t>(state) * (state ^ 0xe7037ed1a0b428db);
  return static_cast<std::uint64_t>(product >> 64) ^ static_cast<std::uint64_t>(product);
}

void seed_random(std::uint64_t seed) {
  state = seed;
}

}  // namespace gyre
