// An event, as it is stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collect {

/// Milliseconds since 1970.
using Time = std::int64_t;

inline constexpr std::size_t longest_name = 256;
inline constexpr std::size_t longest_url = 2048;

struct Event {
  std::string id;
  Time time = 0;
  std::string visitor;
  /// Empty for the view of a page.
  std::string name;
  std::string page;
  std::string referrer;

  bool is_view() const { return name.empty(); }
};

using Events = std::vector<Event>;

/// What is stored depends on it, so it never changes.
std::uint64_t hash_of(std::string_view text, std::uint64_t seed = 0);
Time time_now();

}  // namespace collect
