// Reads Prometheus's text format.
#pragma once

#include <cmath>
#include <string>

namespace gyre::testing {

/// `series` is a line's name and labels. NaN, which equals nothing, if there is no such line.
inline double value_in(const std::string& text, const std::string& series) {
  const std::size_t found = text.find("\n" + series + " ");
  return found != std::string::npos ? std::stod(text.substr(found + series.size() + 2)) : NAN;
}

}  // namespace gyre::testing
