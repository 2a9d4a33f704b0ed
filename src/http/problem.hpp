// The body of an error reply (RFC 9457).
#pragma once

#include <span>
#include <string_view>

#include <gyre/core/buffer.hpp>
#include <gyre/core/error.hpp>

namespace gyre::http {

inline constexpr std::string_view problem_type = "application/problem+json";

/// Empty members are left out.
struct Problem {
  int status;
  std::string_view detail = {};
  std::string_view code = {};
  std::string_view field = {};
  std::span<const FieldFault> errors = {};

  Buffer to_json() const;
};

}  // namespace gyre::http
