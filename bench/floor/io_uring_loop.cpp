// One system call a turn. Direct descriptors save about 1%; sending by send(2) would save nothing.
#include <liburing.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "floor/canned_replies.hpp"
#include "floor/loops.hpp"

namespace bench {
namespace {

void require(int result, const char* action) {
  if (result < 0) {
    throw std::system_error(-result, std::generic_category(), action);
  }
}

class Ring {
 public:
  Ring() {
    constexpr unsigned flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL;
    require(io_uring_queue_init(1024, &ring_, flags), "io_uring_setup");
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { io_uring_queue_exit(&ring_); }

  io_uring* get() { return &ring_; }

  io_uring_sqe* next_entry() {
    if (io_uring_sq_space_left(&ring_) == 0) {
      require(io_uring_submit(&ring_), "io_uring_enter");
    }
    return io_uring_get_sqe(&ring_);
  }

 private:
  io_uring ring_{};
};

// The entries are a plain array because C++ lays out the flexible one in io_uring_buf_ring at the
// wrong offset. The ring's tail is the reserved field of the first entry.
class ReceiveBuffers {
 public:
  void register_with(Ring& ring) {
    io_uring_buf_reg registration{.ring_addr = std::bit_cast<std::uintptr_t>(entries_.data()),
                                  .ring_entries = count};
    require(io_uring_register_buf_ring(ring.get(), &registration, 0), "registering buffers");
    for (std::uint16_t id = 0; id < count; ++id) {
      give_back(id);
    }
  }

  void give_back(std::uint16_t id) {
    io_uring_buf& entry = entries_[tail_++ % count];
    entry.addr = std::bit_cast<std::uintptr_t>(buffers_[id].data());
    entry.len = receive_size;
    entry.bid = id;
    std::atomic_ref(entries_[0].resv).store(tail_, std::memory_order_release);
  }

 private:
  static constexpr std::uint16_t count = 512;

  alignas(4096) std::array<io_uring_buf, count> entries_{};
  std::array<std::array<char, receive_size>, count> buffers_{};
  std::uint16_t tail_ = 0;
};

class RingLoop {
 public:
  explicit RingLoop(const Descriptor& listener) : listener_(listener) {
    require(io_uring_register_ring_fd(ring_.get()), "registering the ring");
    require(io_uring_register_files_sparse(ring_.get(), most_connections), "registering files");
    buffers_->register_with(ring_);
    start_accepting();
  }

  void turn() {
    if (const int result = io_uring_submit_and_wait(ring_.get(), 1); result != -EINTR) {
      require(result, "io_uring_enter");
    }
    unsigned head = 0;
    unsigned count = 0;
    const io_uring_cqe* completion = nullptr;
    io_uring_for_each_cqe(ring_.get(), head, completion) {
      const auto tag = std::bit_cast<Tag>(completion->user_data);
      if (tag.operation == Operation::receive) {
        on_receive(tag.connection, *completion);
      } else if (tag.operation == Operation::accept) {
        on_accept(*completion);
      }
      ++count;
    }
    io_uring_cq_advance(ring_.get(), count);
  }

 private:
  // A send that fails needs no handling: its connection's receive fails too.
  enum class Operation : std::uint32_t { accept, receive, unwatched };

  struct Tag {
    Operation operation;
    int connection;
  };

  static void label(io_uring_sqe* entry, Tag tag, unsigned flags) {
    io_uring_sqe_set_data64(entry, std::bit_cast<std::uint64_t>(tag));
    io_uring_sqe_set_flags(entry, flags);
  }

  void start_accepting() {
    io_uring_sqe* entry = ring_.next_entry();
    io_uring_prep_multishot_accept_direct(entry, listener_.number(), nullptr, nullptr, 0);
    label(entry, {Operation::accept, 0}, 0);
  }

  void start_receiving(int connection) {
    io_uring_sqe* entry = ring_.next_entry();
    io_uring_prep_recv_multishot(entry, connection, nullptr, 0, 0);
    entry->buf_group = 0;
    label(entry, {Operation::receive, connection}, IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT);
  }

  void on_accept(const io_uring_cqe& completion) {
    if (completion.res >= 0) {
      replies_.reset(completion.res);
      start_receiving(completion.res);
    }
    if ((completion.flags & IORING_CQE_F_MORE) == 0) {
      start_accepting();
    }
  }

  void on_receive(int connection, const io_uring_cqe& completion) {
    if ((completion.flags & IORING_CQE_F_BUFFER) != 0) {
      buffers_->give_back(static_cast<std::uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT));
    }
    if (completion.res > 0) {
      const std::string_view bytes = replies_.answer(connection, completion.res);
      io_uring_sqe* entry = ring_.next_entry();
      io_uring_prep_send(entry, connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      label(entry, {Operation::unwatched, connection}, IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS);
    }
    if ((completion.flags & IORING_CQE_F_MORE) != 0) {
      return;
    }
    if (completion.res > 0 || completion.res == -ENOBUFS) {
      start_receiving(connection);
    } else {
      io_uring_sqe* entry = ring_.next_entry();
      io_uring_prep_close_direct(entry, connection);
      label(entry, {Operation::unwatched, connection}, IOSQE_CQE_SKIP_SUCCESS);
    }
  }

  const Descriptor& listener_;
  CannedReplies replies_;
  std::unique_ptr<ReceiveBuffers> buffers_ = std::make_unique<ReceiveBuffers>();
  Ring ring_;  // last, so that it goes before the memory that its operations use
};

}  // namespace

void serve_on_io_uring(const Descriptor& listener) {
  RingLoop loop(listener);
  while (true) {
    loop.turn();
  }
}

}  // namespace bench
