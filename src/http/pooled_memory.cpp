#include "http/pooled_memory.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>

#include <gyre/core/pool.hpp>

namespace gyre::http {
namespace {

// The pool has to be told a block's size, and nghttp2 does not say it.
struct alignas(std::max_align_t) Label {
  std::size_t size;
};

void* allocate(std::size_t size, void* /*user*/) noexcept {
  return new (pool::allocate(sizeof(Label) + size)) Label{size} + 1;
}

void release(void* block, void* /*user*/) noexcept {
  if (block != nullptr) {
    Label* label = static_cast<Label*>(block) - 1;
    pool::release(label, sizeof(Label) + label->size);
  }
}

void* allocate_zeroed(std::size_t count, std::size_t size, void* user) noexcept {
  return std::memset(allocate(count * size, user), 0, count * size);
}

void* reallocate(void* block, std::size_t size, void* user) noexcept {
  void* next = allocate(size, user);
  if (block != nullptr) {
    std::memcpy(next, block, std::min(size, (static_cast<Label*>(block) - 1)->size));
    release(block, user);
  }
  return next;
}

}  // namespace

nghttp2_mem* pooled_memory() {
  static constinit nghttp2_mem memory{nullptr, allocate, release, allocate_zeroed, reallocate};
  return &memory;
}

}  // namespace gyre::http
