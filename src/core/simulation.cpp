#include "core/simulation.hpp"

#include <gyre/core/error.hpp>

#include "core/random.hpp"

namespace gyre {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local const Simulation* simulation = nullptr;

}  // namespace

Simulation::Simulation(std::uint64_t seed, WallClock::time_point start) : start_(start) {
  if (simulation != nullptr) {
    throw Error(Code::internal, "a thread can have one TestApp at a time");
  }
  simulation = this;
  seed_random((seed << 1) | 1);
}

Simulation::~Simulation() {
  simulation = nullptr;
  seed_random(0);
}

const Simulation* Simulation::present() {
  return simulation;
}

TimePoint Clock::now() noexcept {
  return simulation == nullptr ? std::chrono::steady_clock::now() : simulation->now();
}

WallClock::time_point WallClock::now() noexcept {
  return simulation == nullptr ? std::chrono::system_clock::now() : simulation->wall_now();
}

}  // namespace gyre
