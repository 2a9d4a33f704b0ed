// The bounds of a Rule, as messages and schemas spell them.
#pragma once

#include <fmt/core.h>

#include <cmath>

#include <gyre/reflect/rules.hpp>

#include "reflect/access.hpp"

namespace gyre::reflect {

/// `type` is that of the value which the rule is about.
inline std::string spell_bound(const Type& type, long double bound) {
  if (type.kind != Kind::floating) {
    return fmt::format("{}", static_cast<Wide>(bound));
  }
  return type.size == sizeof(float) ? fmt::format("{}", static_cast<float>(bound))
                                    : fmt::format("{}", static_cast<double>(bound));
}

/// Whether the rule's `most` was chosen, and is not just the highest that there is.
inline bool has_upper_bound(const Type& type, const Rule& rule) {
  if (rule.measure != Rule::Measure::range) {
    return rule.most < SIZE_MAX;
  }
  if (type.kind != Kind::floating) {
    return static_cast<Wide>(rule.most) < highest_integer(type);
  }
  return rule.most < (type.size == sizeof(float) ? std::numeric_limits<float>::max()
                                                 : std::numeric_limits<double>::max());
}

}  // namespace gyre::reflect
