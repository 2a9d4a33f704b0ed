#include <sanitizer/asan_interface.h>

#include <array>
#include <bit>
#include <new>

#include <gyre/core/pool.hpp>

namespace gyre::pool {
namespace {

// Sizes are rounded up to a multiple of 64 bytes as far as 1 KiB, and to a power of two above.
constexpr std::size_t small_step = 64;
constexpr std::size_t small_limit = 1024;
constexpr std::size_t large_limit = std::size_t{16} << 20;
constexpr std::size_t small_classes = small_limit / small_step;
constexpr std::size_t class_count = small_classes + std::bit_width(large_limit / small_limit) - 1;
constexpr std::size_t bytes_kept_per_class = std::size_t{2} * 1024 * 1024;
// A fresh block of megabytes costs more in page faults than filling it does. Those classes share
// one allowance.
constexpr std::size_t huge_above = std::size_t{1} << 20;
constexpr std::size_t bytes_kept_in_huge = std::size_t{32} << 20;

struct SizeClass {
  std::size_t index;
  std::size_t size;
};

SizeClass class_of(std::size_t size) {
  if (size <= small_limit) {
    const std::size_t index = size == 0 ? 0 : (size - 1) / small_step;
    return {index, (index + 1) * small_step};
  }
  const std::size_t doublings = std::bit_width((size - 1) / small_limit);
  return {small_classes + doublings - 1, small_limit << doublings};
}

struct FreeBlock {
  FreeBlock* next;
};

struct Shelf {
  FreeBlock* top;
  std::size_t room;  // in bytes; none before the thread's first allocation, or after its end
};

[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<Shelf, class_count> shelves{};

std::size_t& room_for(SizeClass size_class) {
  return shelves[size_class.size > huge_above ? class_count - 1 : size_class.index].room;
}

// Apart from `shelves`, so that reaching them needs no check for construction.
struct ShelfKeeper {
  ShelfKeeper() {
    for (Shelf& shelf : shelves) {
      shelf.room = bytes_kept_per_class;
    }
    shelves.back().room = bytes_kept_in_huge;
  }
  ~ShelfKeeper() {
    for (Shelf& shelf : shelves) {
      shelf.room = 0;
      while (FreeBlock* block = shelf.top) {
        shelf.top = block->next;
        ::operator delete(block);
      }
    }
  }
};

[[gnu::noinline]] void* allocate_new(std::size_t size) {
  thread_local const ShelfKeeper keeper;
  return ::operator new(size);
}

}  // namespace

void* allocate(std::size_t size) {
  if (size > large_limit) {
    return ::operator new(size);
  }
  const SizeClass size_class = class_of(size);
  Shelf& shelf = shelves[size_class.index];
  FreeBlock* block = shelf.top;
  if (block == nullptr) {
    return allocate_new(size_class.size);
  }
  shelf.top = block->next;
  room_for(size_class) += size_class.size;
  ASAN_UNPOISON_MEMORY_REGION(block, size);
  return block;
}

void release(void* block, std::size_t size) noexcept {
  const SizeClass size_class = class_of(size);
  if (size > large_limit || room_for(size_class) < size_class.size) {
    ::operator delete(block);
    return;
  }
  Shelf& shelf = shelves[size_class.index];
  shelf.top = new (block) FreeBlock{shelf.top};
  room_for(size_class) -= size_class.size;
  // The link stays readable, or the leak checker could not follow it.
  ASAN_POISON_MEMORY_REGION(shelf.top + 1, size_class.size - sizeof(FreeBlock));
}

}  // namespace gyre::pool
