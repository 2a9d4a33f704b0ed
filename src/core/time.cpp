#include <fmt/core.h>

#include <array>
#include <utility>

#include <gyre/core/time.hpp>

namespace gyre {

std::string to_text(Duration span) {
  using namespace std::chrono_literals;
  if (span == forever) {
    return "forever";
  }
  constexpr std::array<std::pair<Duration, const char*>, 4> units{
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}}};
  for (const auto& [unit, suffix] : units) {
    if (span >= unit && span % unit == 0ms) {
      return fmt::format("{}{}", span / unit, suffix);
    }
  }
  return fmt::format("{}ms", span.count());
}

}  // namespace gyre
