#include "app/slot.hpp"

#include <xxhash.h>

namespace gyre {

Slot slot_of(std::string_view key) {
  return static_cast<Slot>(XXH3_64bits(key.data(), key.size()) >> 48);
}

std::string_view name_of(Role role) {
  constexpr std::array<std::string_view, all_roles.size()> names{"access", "logic", "data"};
  return names.at(static_cast<std::size_t>(role));
}

}  // namespace gyre
