// A value as a store holds it in one place, such as a column or a Redis string: strings and bytes
// as they are, any other scalar as its text, and the rest as JSON.
#pragma once

#include <gyre/core/buffer.hpp>

#include "reflect/scalar.hpp"

namespace gyre::reflect {

/// Calls `visit(type, value)` with what lies inside any optionals and conversions, if anything
/// does.
bool unwrap(const Type& type, const void* value, Callback<const Type&, const void*> visit);

/// For a value that has been unwrapped. A boolean is 1 or 0.
void write_plain(const Type& type, const void* value, Buffer& out);

/// The input is null, a number, or untyped text, which a string takes byte for byte.
[[nodiscard]] Problem read_plain(const Type& type, void* value, const Input& input);

inline Input plain_text(std::string_view text) {
  return {.form = Form::string, .is_untyped = true, .text = text};
}

}  // namespace gyre::reflect
