// Turns one piece of input into one scalar, by the same rules whichever format it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gyre/reflect/descriptor.hpp>

#include "reflect/access.hpp"

namespace gyre::reflect {

enum class Form : std::uint8_t { null, boolean, integer, floating, string, array, object };

struct Input {
  Form form = Form::null;

  /// Text from a query, --set or a variable, which means whatever its field's type needs. It may
  /// be invalid UTF-8. If it also parses as an array or an object, `form` says so.
  bool is_untyped = false;

  /// No message may quote it.
  bool is_confidential = false;

  std::string_view text;
  double floating = 0;
  Wide integer = 0;  ///< Also a boolean.
};

/// What is wrong with an input, without its place.
using Problem = std::optional<std::string>;

[[nodiscard]] Problem assign_scalar(const Type& type, void* value, const Input& input);

/// "expected <wanted>, got a string".
std::string mismatch(std::string_view wanted, const Input& input);

}  // namespace gyre::reflect
