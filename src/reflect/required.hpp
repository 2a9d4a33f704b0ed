// Which fields of a record must be given. C++ cannot ask whether a field has a default member
// initialiser, so the record is constructed over marked memory to see what its constructor writes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

inline FieldSet field_bit(std::size_t index) {
  return FieldSet{1} << index;
}

/// Any thread may ask. The answer is kept beside the descriptor, and goes when its module does.
FieldSet required_fields(const Type& record);

/// The first required field that is not among `given`, or null.
const Field* find_missing(const Type& record, FieldSet given);

/// As JSON, for a scalar that is not required. Nothing for a Secret, a Path or a time.
std::optional<std::string> default_of(const Type& record, const Field& field);

}  // namespace gyre::reflect
