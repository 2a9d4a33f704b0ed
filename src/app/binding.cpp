#include "app/binding.hpp"

#include "app/runtime.hpp"
#include "app/version.hpp"

namespace gyre {

std::optional<Slot> foreign_slot(const Version& version, const std::optional<std::string>& key) {
  const Slot slot = slot_of(key.value_or(""));
  return key && !version.runtime().is_local(slot) ? std::optional(slot) : std::nullopt;
}

}  // namespace gyre
