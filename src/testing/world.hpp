// Several loops that share one thread and a virtual clock. Chance decides which turns next.
#pragma once

#include <functional>
#include <list>
#include <random>

#include <gyre/core/loop.hpp>
#include <gyre/net/address.hpp>

#include "core/simulation.hpp"

namespace gyre::simulated {

class World {
 public:
  /// A loop that turns for as long as it exists.
  class Runner {
   public:
    explicit Runner(World& world);
    ~Runner() { std::erase(world_.runners_, this); }

    Loop loop{{.io = Io::epoll}};

   private:
    friend class World;

    World& world_;
    TimePoint held_until_;
  };

  World(std::uint64_t seed, WallClock::time_point start, bool is_real_time)
      : simulation_(seed, start), random_(seed), is_real_time_(is_real_time) {}

  /// From 0 to below `count`.
  std::uint64_t draw(std::uint64_t count) { return random_() % count; }

  /// Every loop, present or future, resolves the name so.
  void add_host(const std::string& name, const net::Address& address);

  /// Turns loops until the condition holds. False if `limit` comes first.
  bool turn_until(const std::function<bool()>& condition, TimePoint limit);

  /// The longest that a loop with work to do is kept from it at a stretch.
  static constexpr Duration longest_hold{3};

 private:
  /// Null if none has work now. `next` is then when one will.
  Runner* choose(TimePoint& next);

  Simulation simulation_;
  std::mt19937_64 random_;
  bool is_real_time_;
  bool is_turning_ = false;
  std::vector<Runner*> runners_;
  std::vector<Runner*> able_;
  std::map<std::string, net::Address> hosts_;
};

}  // namespace gyre::simulated
