// Fast numbers that are unlikely to repeat, and that a Simulation can replay. They are no secret:
// one of them gives away the rest.
#pragma once

#include <cstdint>

namespace gyre {

std::uint64_t draw_random();

/// For this thread. 0 takes a seed from the kernel.
void seed_random(std::uint64_t seed);

}  // namespace gyre
