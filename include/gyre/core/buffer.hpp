// A queue of bytes in one piece: append at the back, consume from the front. It is one pointer
// wide, and owns no memory until it is written to, so an idle connection can afford two.
#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace gyre {

class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::string_view bytes) { append(bytes); }
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(block_, other.block_);
    other.clear();
    return *this;
  }
  ~Buffer() { clear(); }

  std::size_t size() const { return block_ != nullptr ? block_->end - block_->begin : 0; }
  bool empty() const { return size() == 0; }

  /// Both are valid until the buffer is next changed.
  char* data() { return block_ != nullptr ? block_->begin : nullptr; }
  std::string_view view() const { return {block_ != nullptr ? block_->begin : nullptr, size()}; }

  /// Room for at least `count` more bytes. Write there, then `commit` where the writing ended.
  char* prepare(std::size_t count) {
    if (block_ == nullptr || static_cast<std::size_t>(block_->limit - block_->end) < count) {
      grow(count);
    }
    return block_->end;
  }
  void commit(char* end) { block_->end = end; }

  /// `bytes` must not lie in this buffer.
  void append(std::string_view bytes) {
    if (!bytes.empty()) {
      std::memcpy(prepare(bytes.size()), bytes.data(), bytes.size());
      block_->end += bytes.size();
    }
  }
  void push_back(char byte) {
    *prepare(1) = byte;
    ++block_->end;
  }

  /// Drops `count` bytes from the front. The memory goes with the last byte.
  void consume(std::size_t count) {
    if (count >= size()) {
      clear();
    } else {
      block_->begin += count;
    }
  }

  /// Keeps only the first `count` bytes.
  void truncate(std::size_t count) {
    if (count < size()) {
      block_->end = block_->begin + count;
    }
  }

  /// Empties the buffer and gives its memory back.
  void clear() noexcept {
    if (block_ != nullptr) {
      release();
    }
  }

 private:
  // The bytes follow this header in the same allocation.
  struct Block {
    char* begin;
    char* end;
    char* limit;
  };

  void grow(std::size_t count);
  void release() noexcept;

  Block* block_ = nullptr;
};

}  // namespace gyre
