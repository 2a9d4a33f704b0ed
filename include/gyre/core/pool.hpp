// Coroutine frames and I/O buffers come and go with every request. Each thread keeps a bounded
// stock of the blocks that it has freed, so the next request gets one that is still in the cache.
#pragma once

#include <cstddef>

namespace gyre::pool {

void* allocate(std::size_t size);

/// `size` is the one that was asked for. Any thread may release a block.
void release(void* block, std::size_t size) noexcept;

/// Derive from this to be allocated from the pool.
struct Allocated {
  static void* operator new(std::size_t size) { return allocate(size); }
  static void operator delete(void* block, std::size_t size) noexcept { release(block, size); }
};

}  // namespace gyre::pool
