#include "app/slot.hpp"

#include <xxhash.h>

namespace gyre {

Slot slot_of(std::string_view key) {
  return static_cast<Slot>(XXH3_64bits(key.data(), key.size()) >> 48);
}

}  // namespace gyre
