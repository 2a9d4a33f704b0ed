#include "core/mapping.hpp"

#include <sys/mman.h>

#include <cerrno>

#include <gyre/core/error.hpp>

namespace gyre {
namespace {

void* map(std::size_t size, int protection, int flags, int file, std::size_t offset) {
  void* memory = mmap(nullptr, size, protection, flags, file, static_cast<off_t>(offset));
  if (memory == MAP_FAILED) {
    throw system_failure("mmap", errno);
  }
  // Or else one word would cost 2 MiB.
  madvise(memory, size, MADV_NOHUGEPAGE);
  return memory;
}

}  // namespace

Mapping::Mapping(std::size_t size)
    : memory_(map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
              {size}) {}

Mapping::Mapping(const Descriptor& file, std::size_t offset, std::size_t size, Access access)
    : memory_(map(size, access == Access::read ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
                  file.number(), offset),
              {size}) {}

void Mapping::Unmap::operator()(void* memory) const {
  munmap(memory, size);
}

}  // namespace gyre
