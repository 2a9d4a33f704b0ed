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

}  // namespace gyre::detail
