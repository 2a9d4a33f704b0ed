#include <atomic>

#include <gyre/core/shared.hpp>

namespace gyre::detail {

Counted* Counted::retain(Counted* object) noexcept {
  if (object != nullptr) {
    std::atomic_ref(object->owners_).fetch_add(1, std::memory_order_relaxed);
  }
  return object;
}

void Counted::release(Counted* object) noexcept {
  if (object != nullptr && std::atomic_ref(object->owners_).fetch_sub(1) == 1) {
    delete object;
  }
}

std::size_t Counted::owner_count() {
  return std::atomic_ref(owners_).load();
}

}  // namespace gyre::detail
