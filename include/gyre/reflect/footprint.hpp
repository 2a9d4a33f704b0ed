// Estimates the heap memory that a value owns, so that a bound on memory can be kept without
// replacing the allocator.
#pragma once

#include <cstddef>

#include <gyre/reflect/descriptor.hpp>

namespace gyre::reflect {

struct Footprint {
  std::size_t bytes;    ///< With spare capacity and overheads, without the value's own size.
  std::size_t visited;  ///< How many values were looked at: the cost of measuring.
};

/// A container whose elements own no heap costs one visit. A class with `save` is measured by what
/// it saves.
Footprint measure(const Type& type, const void* value);

/// False if every value of the type measures no bytes.
bool owns_heap(const Type& type);

}  // namespace gyre::reflect
