#include <algorithm>
#include <bit>
#include <new>

#include <gyre/core/buffer.hpp>
#include <gyre/core/pool.hpp>

namespace gyre {

void Buffer::grow(std::size_t count) {
  constexpr std::size_t smallest = 512;
  constexpr std::size_t quadruple_below = std::size_t{64} * 1024;

  // Room to spare in proportion to the bytes that move keeps the cost of appending constant.
  const std::string_view held = view();
  const std::size_t roomy = held.size() * (held.size() < quadruple_below ? 4 : 2);
  const std::size_t needed = sizeof(Block) + held.size() + count;
  const std::size_t size = std::max({smallest, std::bit_ceil(needed), std::bit_floor(roomy)});
  const bool is_tight = size - held.size() < held.size() / 4;
  const std::size_t total = is_tight ? size * 2 : size;

  char* memory = static_cast<char*>(pool::allocate(total));
  char* begin = memory + sizeof(Block);
  auto* block = new (memory) Block{begin, std::ranges::copy(held, begin).out, memory + total};
  clear();
  block_ = block;
}

void Buffer::release() noexcept {
  Block* block = std::exchange(block_, nullptr);
  pool::release(block, block->limit - reinterpret_cast<char*>(block));
}

}  // namespace gyre
