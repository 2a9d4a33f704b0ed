// Visits and funnels. Both go by the events' own times, in whatever order those come.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "event.hpp"
#include "options.hpp"

namespace collect {

struct Journeys {
  /// Beyond these, the oldest are forgotten.
  static constexpr std::size_t most_visitors = 32'768;
  static constexpr std::size_t most_visits = 262'144;
  static constexpr std::size_t most_visits_of_one = 4096;
  static constexpr std::size_t most_marks = 64;

  /// When a visitor took a step of some funnel, and the hash of that step.
  using Mark = std::pair<Time, std::uint32_t>;

  struct Visitor {
    /// The first and the last time of each, in order.
    std::vector<std::pair<Time, Time>> visits;
    std::vector<Mark> marks;
    /// The value of `seen` at their latest event.
    std::uint64_t seen = 0;
  };

  void add(std::uint64_t visitor, const Event& event, const Options& options);
  /// How many visitors have come as far as each step.
  std::vector<std::uint64_t> funnel(const std::vector<std::string>& steps) const;

  void add_to_funnel(Visitor& visitor, const std::vector<std::string>& steps, std::string_view step,
                     Time time);
  void add_to_visits(Visitor& visitor, Time time, Time gap);
  void forget_idlest();

  boost::unordered_flat_map<std::uint64_t, Visitor> visitors;
  std::uint64_t seen = 0;
  std::uint64_t visits = 0;
  /// How many of those `visitors` has.
  std::uint64_t remembered = 0;
  /// By the hash of a funnel's steps, so that one which is changed starts afresh.
  std::map<std::uint64_t, std::vector<std::uint64_t>> funnels;
};

}  // namespace collect
