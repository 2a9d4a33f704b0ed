// Checks a value against the rules of every struct in it. A Cmd's input is checked unasked.
#pragma once

#include <gyre/reflect/type.hpp>

namespace gyre {
namespace reflect {

void validate(const Type& type, const void* value);

}  // namespace reflect

/// Throws `unprocessable`, with the first fault of each field, up to 100.
template <class T>
void validate(const T& value) {
  reflect::validate(reflect::type_of<T>(), &value);
}

}  // namespace gyre
