// An io_uring instance, with the receive buffers that all of its sockets share.
#pragma once

#include <liburing.h>

#include <cstddef>
#include <span>

#include <gyre/core/time.hpp>

namespace gyre {

class Ring {
 public:
  static constexpr int buffer_group = 0;
  static constexpr int buffer_size = 16 * 1024;

  /// Throws if the kernel refuses, with the likely cause.
  explicit Ring(unsigned buffer_count);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  /// An entry to fill in. Entries are started in order, by the next `enter` at the latest.
  io_uring_sqe* next_entry();

  /// Submits, and sleeps until `count` completions are there.
  void enter(unsigned count, Duration at_most);

  unsigned completion_count() const { return io_uring_cq_ready(&ring_); }

  /// There must be one.
  io_uring_cqe take_completion();

  unsigned buffer_count() const { return buffer_count_; }
  char* buffer(unsigned id) const { return buffers_ + (id * buffer_stride); }
  void give_back(unsigned id);

 private:
  // Buffers that all began at the same offset in a page would compete for the same cache sets.
  static constexpr std::size_t buffer_stride = buffer_size + 192;

  void provide_buffers();

  io_uring ring_{};
  unsigned buffer_count_;
  std::span<char> mapping_;
  io_uring_buf_ring* buffer_ring_ = nullptr;
  char* buffers_ = nullptr;
};

}  // namespace gyre
