#include "core/ring.hpp"

#include <sys/mman.h>

#include <cerrno>

#include <gyre/core/error.hpp>

namespace gyre {
namespace {

constexpr unsigned submission_entries = 1024;
constexpr unsigned completion_entries = 8192;

Error refusal(int error_number) {
  const char* cause = "";
  if (error_number == EPERM) {
    cause =
        " (a seccomp profile, such as Docker's default, or kernel.io_uring_disabled forbids it)";
  } else if (error_number == ENOSYS || error_number == EINVAL) {
    cause = " (it needs Linux 6.1 or later, built with io_uring)";
  } else if (error_number == ENOMEM) {
    cause = " (the limit on locked memory, ulimit -l, may be too low)";
  }
  return {Code::internal, system_failure("cannot use io_uring", error_number).message() + cause};
}

}  // namespace

Ring::Ring(unsigned buffer_count) : buffer_count_(buffer_count) {
  // With deferred task run, the kernel completes operations only inside `enter`, in one batch.
  io_uring_params parameters{};
  parameters.flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                     IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE;
  parameters.cq_entries = completion_entries;
  const int result = io_uring_queue_init_params(submission_entries, &ring_, &parameters);
  if (result < 0) {
    throw refusal(-result);
  }
  try {
    provide_buffers();
  } catch (const Error&) {
    io_uring_queue_exit(&ring_);
    munmap(mapping_.data(), mapping_.size());
    throw;
  }
  // Saves a look-up on each `enter`. A thread can register only 16 rings; the rest do without.
  io_uring_register_ring_fd(&ring_);
}

Ring::~Ring() {
  // The ring is torn down in the background, so the kernel must first lose sight of the buffers.
  io_uring_unregister_buf_ring(&ring_, buffer_group);
  io_uring_queue_exit(&ring_);
  munmap(mapping_.data(), mapping_.size());
}

void Ring::provide_buffers() {
  const std::size_t ring_size = buffer_count_ * sizeof(io_uring_buf);
  const std::size_t size = ring_size + (buffer_count_ * buffer_stride);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw refusal(errno);
  }
  mapping_ = {static_cast<char*>(memory), size};
  buffer_ring_ = static_cast<io_uring_buf_ring*>(memory);
  buffers_ = mapping_.data() + ring_size;

  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<std::uintptr_t>(memory);
  registration.ring_entries = buffer_count_;
  registration.bgid = buffer_group;
  const int result = io_uring_register_buf_ring(&ring_, &registration, 0);
  if (result < 0) {
    throw refusal(-result);
  }
  for (unsigned id = 0; id < buffer_count_; ++id) {
    give_back(id);
  }
}

void Ring::give_back(unsigned id) {
  io_uring_buf_ring_add(buffer_ring_, buffer(id), buffer_size, static_cast<std::uint16_t>(id),
                        io_uring_buf_ring_mask(buffer_count_), 0);
  io_uring_buf_ring_advance(buffer_ring_, 1);
}

io_uring_sqe* Ring::next_entry() {
  while (io_uring_sq_space_left(&ring_) == 0) {
    enter(0, Duration::zero());
  }
  return io_uring_get_sqe(&ring_);
}

void Ring::enter(unsigned count, Duration at_most) {
  int result = 0;
  if (at_most == Duration::zero()) {
    result = io_uring_submit_and_get_events(&ring_);
  } else if (at_most == forever) {
    result = io_uring_submit_and_wait(&ring_, count);
  } else {
    __kernel_timespec timeout{.tv_sec = at_most.count() / 1000,
                              .tv_nsec = at_most.count() % 1000 * 1'000'000};
    io_uring_cqe* first = nullptr;
    result = io_uring_submit_and_wait_timeout(&ring_, &first, count, &timeout, nullptr);
  }
  if (result < 0 && result != -ETIME && result != -EINTR && result != -EAGAIN && result != -EBUSY) {
    throw system_failure("io_uring_enter", -result);
  }
}

io_uring_cqe Ring::take_completion() {
  const io_uring_cqe completion = ring_.cq.cqes[*ring_.cq.khead & ring_.cq.ring_mask];
  io_uring_cq_advance(&ring_, 1);
  return completion;
}

}  // namespace gyre
