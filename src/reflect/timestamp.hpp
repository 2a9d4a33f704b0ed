// Moments as RFC 3339 text, such as "2024-05-01T12:00:00.250Z", and as nanoseconds since 1970.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reflect/access.hpp"

namespace gyre::reflect {

std::optional<Wide> parse_timestamp(std::string_view text);

/// In UTC, with as many decimals as it needs, in threes. Nothing outside the years 0 to 9999.
std::optional<std::string> format_timestamp(Wide nanoseconds, int fewest_decimals = 0);

/// Rounds towards the past, as a coarser clock does.
inline Wide divide_down(Wide dividend, Wide divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace gyre::reflect
