#include "testing/world.hpp"

#include <thread>

#include <gyre/core/error.hpp>

#include "net/hosts.hpp"

namespace gyre::simulated {
namespace {

using std::chrono::microseconds;

// A turn takes some time, or else one that polls would keep the clock from moving.
constexpr std::uint64_t longest_turn_microseconds = 50;
constexpr std::uint64_t turns_per_hold = 24;

}  // namespace

World::Runner::Runner(World& world) : world_(world) {
  loop.service<net::Hosts>().addresses = world.hosts_;
  world.runners_.push_back(this);
}

void World::add_host(const std::string& name, const net::Address& address) {
  hosts_[name] = address;
  for (Runner* runner : runners_) {
    runner->loop.service<net::Hosts>().addresses = hosts_;
  }
}

// What one loop writes to a Unix socket is there for the next to read, so nothing is ever on its
// way when none has work.
World::Runner* World::choose(TimePoint& next) {
  able_.clear();
  for (Runner* runner : runners_) {
    const TimePoint due = std::max(runner->loop.next_work(), runner->held_until_);
    next = std::min(next, due);
    if (due <= simulation_.now()) {
      able_.push_back(runner);
    }
  }
  return able_.empty() ? nullptr : able_[draw(able_.size())];
}

bool World::turn_until(const std::function<bool()>& condition, TimePoint limit) {
  if (std::exchange(is_turning_, true)) {
    throw Error(Code::internal,
                "a Step has called a TestApp's function that waits; co_await its client() instead");
  }
  const auto leave = [](bool* is_turning) { *is_turning = false; };
  const std::unique_ptr<bool, decltype(leave)> turning(&is_turning_);
  while (!condition()) {
    if (simulation_.now() >= limit) {
      return false;
    }
    TimePoint next = limit;
    if (Runner* runner = choose(next)) {
      simulation_.advance(microseconds(1 + draw(longest_turn_microseconds)));
      if (draw(turns_per_hold) == 0) {
        runner->held_until_ =
            simulation_.now() + microseconds(draw(microseconds(longest_hold).count()));
      }
      runner->loop.turn(TimePoint::min());
    } else if (is_real_time_) {
      const auto nap = std::min<Clock::duration>(next - simulation_.now(), microseconds(200));
      std::this_thread::sleep_for(nap);
      simulation_.advance(nap);
    } else {
      simulation_.advance(next - simulation_.now());
    }
  }
  return true;
}

}  // namespace gyre::simulated
