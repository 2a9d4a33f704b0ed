// The overheads here are those of libstdc++ over glibc's malloc.
#include <algorithm>
#include <string>

#include <gyre/reflect/footprint.hpp>

#include "reflect/access.hpp"

namespace gyre::reflect {
namespace {

constexpr std::size_t word = sizeof(void*);

/// What malloc takes to give `size` bytes: a word of header, in steps of two words.
std::size_t allocation(std::size_t size) {
  constexpr std::size_t step = 2 * word;
  return size == 0 ? 0 : std::max(2 * step, (size + word + step - 1) / step * step);
}

std::size_t storage_bytes(const Type& type, const Extent& extent) {
  const std::size_t entry = type.element->size + (type.key != nullptr ? type.key->size : 0);
  switch (type.storage) {
    case Storage::in_place:
      return 0;
    case Storage::contiguous:
      return allocation(extent.capacity * entry);
    case Storage::bits:
      return allocation(extent.capacity / 8);
    case Storage::blocks: {
      const std::size_t per_block = std::max<std::size_t>(1, 512 / entry);
      const std::size_t blocks = extent.count / per_block + 1;
      return blocks * allocation(per_block * entry) +
             allocation(std::max<std::size_t>(8, blocks + 2) * word);
    }
    case Storage::list:
      return extent.count * allocation(2 * word + entry);
    case Storage::tree:
      return extent.count * allocation(4 * word + entry);
    case Storage::hash_table:
      // A table of one bucket keeps it inside itself.
      return extent.count * allocation(2 * word + entry) +
             (extent.capacity > 1 ? allocation(extent.capacity * word) : 0);
  }
  return 0;
}

void add_footprint(const Type& type, const void* value, Footprint& total) {
  ++total.visited;
  if (is_string(type)) {
    const std::size_t capacity = load_string(type, value).capacity();
    total.bytes += capacity > std::string().capacity() ? allocation(capacity + 1) : 0;
  } else if (type.kind == Kind::converted && type.has_destructor) {
    type.save(value, [&](const void* /*key*/, const void* saved) {
      add_footprint(*type.element, saved, total);
    });
  } else if (type.extent != nullptr) {
    total.bytes += storage_bytes(type, type.extent(value));
    const bool visits_keys = type.key != nullptr && owns_heap(*type.key);
    const bool visits_elements = owns_heap(*type.element);
    if (visits_keys || visits_elements) {
      for_each_element(type, value, [&](const void* key, const void* element) {
        if (key != nullptr && visits_keys) {
          add_footprint(*type.key, key, total);
        }
        if (visits_elements) {
          add_footprint(*type.element, element, total);
        }
      });
    }
  } else {
    for (const Field& field : type.fields()) {
      if (field.type->has_destructor) {
        add_footprint(*field.type, field.in(value), total);
      }
    }
  }
}

}  // namespace

Footprint measure(const Type& type, const void* value) {
  Footprint total{};
  add_footprint(type, value, total);
  return total;
}

bool owns_heap(const Type& type) {
  if (!type.has_destructor) {
    return false;
  }
  switch (type.kind) {
    case Kind::optional:
    case Kind::array:
      return owns_heap(*type.element);
    case Kind::tuple:
    case Kind::record:
      return std::ranges::any_of(type.fields(),
                                 [](const Field& field) { return owns_heap(*field.type); });
    default:
      return true;
  }
}

}  // namespace gyre::reflect
