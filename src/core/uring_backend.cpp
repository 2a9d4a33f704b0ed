// Completions from io_uring: multishot accept and receive, into buffers that the kernel picks.
//
// No operation points into a handle, so one can be destroyed at any time. Its descriptor is closed
// through the ring, behind every entry that names it, so none can meet a reused number.

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <deque>

#include <gyre/core/loop.hpp>

#include "core/backend.hpp"
#include "core/handle_table.hpp"
#include "core/ring.hpp"

namespace gyre {

class UringBackend final : public Backend {
 public:
  UringBackend(Loop& loop, unsigned receive_buffers) : loop_(loop), ring_(receive_buffers) {}

  // The last closes are still in the ring, and perhaps an accept that beat its cancellation.
  ~UringBackend() override {
    do {
      dispatch_all();
      ring_.enter(0, Duration::zero());
    } while (ring_.completion_count() > 0);
  }

  const char* name() const override { return "io_uring"; }

  void wait(Duration at_most) override {
    const bool has_work = ring_.completion_count() > 0 || !starved_.empty();
    feed_starved();
    ring_.enter(1, has_work ? Duration::zero() : at_most);
  }

  bool has_completions() const override { return ring_.completion_count() > 0; }

  void complete() override {
    for (unsigned left = ring_.completion_count(); left > 0; --left) {
      dispatch(ring_.take_completion());
      if (loop_.over_budget()) {
        break;
      }
    }
  }

  void attach(IoHandle& handle) override { handles_.add(handle); }

  // Closing a descriptor does not end the operations that hold its file.
  void close(IoHandle& handle) override {
    const Ticket ticket = handles_.ticket(handle);
    const State state = handles_[handle].state;
    if (state.phase == Phase::running) {
      cancel(tag(operation_for(state.running), ticket));
    }
    if (state.watches_read) {
      cancel(tag(Operation::poll_read, ticket));
    }
    if (state.watches_write) {
      cancel(tag(Operation::poll_write, ticket));
    }
    io_uring_sqe* entry = ring_.next_entry();
    io_uring_prep_close(entry, handle.descriptor());
    ignore_result(entry);
    handles_.remove(handle);
  }

  void detach(IoHandle& handle) override { handles_.remove(handle); }

  void take(IoHandle& handle, Intake intake) override {
    handles_[handle].state.wanted = intake;
    reconcile(handles_.ticket(handle));
  }

  bool is_taking(IoHandle& handle) override {
    const Phase phase = handles_[handle].state.phase;
    return phase == Phase::running || phase == Phase::cancelling;
  }

  void send(IoHandle& handle, Buffer bytes, bool is_last) override {
    // Knowing the result at once lets the close go out with this turn's entries.
    if (is_last) {
      send_now(handle, std::move(bytes), true);
      return;
    }
    if (free_sends_.empty()) {
      free_sends_.push_back(static_cast<std::uint32_t>(sends_.size()));
      sends_.emplace_back();
    }
    const std::uint32_t index = free_sends_.back();
    free_sends_.pop_back();
    io_uring_sqe* entry = ring_.next_entry();
    io_uring_prep_send(entry, handle.descriptor(), bytes.data(), send_size(bytes), send_flags);
    entry->user_data = tag(Operation::send, {index, 0});
    sends_[index] = {handles_.ticket(handle), std::move(bytes)};
  }

  void watch(IoHandle& handle, Readiness readiness) override {
    State& state = handles_[handle].state;
    const bool is_read = readiness == Readiness::readable;
    if (is_read ? state.watches_read : state.watches_write) {
      return;
    }
    set_watching(state, readiness, true);
    io_uring_sqe* entry = ring_.next_entry();
    io_uring_prep_poll_add(entry, handle.descriptor(), is_read ? POLLIN : POLLOUT);
    entry->user_data =
        tag(is_read ? Operation::poll_read : Operation::poll_write, handles_.ticket(handle));
  }

 private:
  enum class Operation : std::uint64_t { ignored, accept, receive, send, poll_read, poll_write };
  static constexpr unsigned operation_shift = 32 + Ticket::generation_bits;
  static constexpr std::size_t bulk_size = std::size_t{128} * 1024;

  /// Where a handle's multishot operation stands. Only its own last completion ends it.
  enum class Phase : unsigned char { idle, running, cancelling, starved };

  struct State {
    Intake wanted = Intake::nothing;
    Intake running = Intake::nothing;
    Phase phase = Phase::idle;
    /// A multishot receive would go on filling buffers long after a pause, while its cancellation
    /// is on the way. So a socket that fills one is read a piece at a time, until it has less.
    bool is_bulk : 1 = false;
    bool watches_read : 1 = false;
    bool watches_write : 1 = false;
  };

  struct Send {
    Ticket ticket{};
    Buffer bytes;
  };

  static std::uint64_t tag(Operation operation, Ticket ticket) {
    return (static_cast<std::uint64_t>(operation) << operation_shift) | ticket.pack();
  }

  static Operation operation_for(Intake intake) {
    return intake == Intake::bytes ? Operation::receive : Operation::accept;
  }

  static void set_watching(State& state, Readiness readiness, bool is_watching) {
    if (readiness == Readiness::readable) {
      state.watches_read = is_watching;
    } else {
      state.watches_write = is_watching;
    }
  }

  static void ignore_result(io_uring_sqe* entry) {
    entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
    entry->user_data = tag(Operation::ignored, {});
  }

  void cancel(std::uint64_t user_data) {
    io_uring_sqe* entry = ring_.next_entry();
    io_uring_prep_cancel64(entry, user_data, 0);
    ignore_result(entry);
  }

  // Starts or cancels the multishot operation, to match what the handle wants.
  void reconcile(Ticket ticket) {
    auto* found = handles_.find(ticket);
    if (found == nullptr) {
      return;
    }
    State& state = found->state;
    if (state.phase == Phase::running && state.wanted != state.running) {
      state.phase = Phase::cancelling;
      cancel(tag(operation_for(state.running), ticket));
    } else if (state.phase == Phase::idle && state.wanted != Intake::nothing) {
      state.phase = Phase::running;
      state.running = state.wanted;
      const int descriptor = found->handle->descriptor();
      io_uring_sqe* entry = ring_.next_entry();
      if (state.wanted == Intake::bytes) {
        (state.is_bulk ? io_uring_prep_recv : io_uring_prep_recv_multishot)(entry, descriptor,
                                                                            nullptr, 0, 0);
        entry->flags |= IOSQE_BUFFER_SELECT;
        entry->buf_group = Ring::buffer_group;
      } else {
        io_uring_prep_multishot_accept(entry, descriptor, nullptr, nullptr,
                                       SOCK_NONBLOCK | SOCK_CLOEXEC);
      }
      entry->user_data = tag(operation_for(state.wanted), ticket);
    }
  }

  // Restarting more receives than there are buffers would only fail the rest again.
  void feed_starved() {
    if (starved_.empty() || ring_.completion_count() > 0) {
      return;
    }
    for (unsigned left = ring_.buffer_count(); left > 0 && !starved_.empty(); --left) {
      const Ticket ticket = starved_.front();
      starved_.pop_front();
      if (auto* found = handles_.find(ticket)) {
        found->state.phase = Phase::idle;
        reconcile(ticket);
      }
    }
  }

  void dispatch_all() {
    while (ring_.completion_count() > 0) {
      dispatch(ring_.take_completion());
    }
  }

  void dispatch(const io_uring_cqe& completion) {
    const Ticket ticket = Ticket::unpack(completion.user_data);
    switch (static_cast<Operation>(completion.user_data >> operation_shift)) {
      case Operation::receive:
        return complete_receive(ticket, completion);
      case Operation::send:
        return complete_send(ticket.descriptor, completion.res);
      case Operation::accept:
        return complete_accept(ticket, completion);
      case Operation::poll_read:
        return complete_poll(ticket, Readiness::readable);
      case Operation::poll_write:
        return complete_poll(ticket, Readiness::writable);
      case Operation::ignored:
        return;
    }
  }

  void complete_receive(Ticket ticket, const io_uring_cqe& completion) {
    const unsigned buffer = completion.flags >> IORING_CQE_BUFFER_SHIFT;
    auto* found = handles_.find(ticket);
    if (found != nullptr && completion.res > 0) {
      State& state = found->state;
      const bool is_full = completion.res == Ring::buffer_size;
      const bool is_multishot = (completion.flags & IORING_CQE_F_MORE) != 0;
      state.is_bulk = is_full || (state.is_bulk && is_multishot);
      if (is_full && is_multishot && state.phase == Phase::running) {
        state.phase = Phase::cancelling;
        cancel(completion.user_data);
      }
      found->handle->on_received({ring_.buffer(buffer), static_cast<std::size_t>(completion.res)});
    }
    if ((completion.flags & IORING_CQE_F_BUFFER) != 0) {
      ring_.give_back(buffer);
    }
    if ((completion.flags & IORING_CQE_F_MORE) != 0) {
      return;
    }
    found = handles_.find(ticket);
    if (found == nullptr) {
      return;
    }
    found->state.phase = Phase::idle;
    if (completion.res == -ENOBUFS) {
      found->state.phase = Phase::starved;
      starved_.push_back(ticket);
    } else if (completion.res > 0 || completion.res == -ECANCELED) {
      if (completion.res == Ring::buffer_size && found->state.wanted == Intake::bytes) {
        receive_more(*found->handle);
      }
      reconcile(ticket);
    } else {
      found->state.wanted = Intake::nothing;
      found->handle->on_receive_ended(-completion.res);
    }
  }

  // For a socket with much to read, one large read costs less than many turns. Its end is left for
  // the next receive to find.
  void receive_more(IoHandle& handle) {
    bulk_buffer_.resize(bulk_size);
    const ssize_t count = ::recv(handle.descriptor(), bulk_buffer_.data(), bulk_size, MSG_DONTWAIT);
    if (count > 0) {
      handle.on_received({bulk_buffer_.data(), static_cast<std::size_t>(count)});
    } else if (count < 0 && errno != EAGAIN) {
      const int error = errno;
      handles_[handle].state.wanted = Intake::nothing;
      handle.on_receive_ended(error);
    }
  }

  void complete_accept(Ticket ticket, const io_uring_cqe& completion) {
    auto* found = handles_.find(ticket);
    if (found == nullptr) {
      const Descriptor unwanted(completion.res);
      return;
    }
    const bool is_last = (completion.flags & IORING_CQE_F_MORE) == 0;
    if (is_last) {
      found->state.phase = Phase::idle;
    }
    if (completion.res != -ECANCELED) {
      if (completion.res < 0) {
        found->state.wanted = Intake::nothing;
      }
      found->handle->on_accepted(completion.res);
    }
    reconcile(ticket);
  }

  void complete_send(std::uint32_t index, int result) {
    Send send = std::move(sends_[index]);
    free_sends_.push_back(index);
    if (auto* found = handles_.find(send.ticket)) {
      found->handle->on_sent(result, std::move(send.bytes));
    }
  }

  void complete_poll(Ticket ticket, Readiness readiness) {
    if (auto* found = handles_.find(ticket)) {
      set_watching(found->state, readiness, false);
      found->handle->on_ready(readiness);
    }
  }

  Loop& loop_;
  HandleTable<State> handles_;
  std::vector<Send> sends_;
  std::vector<std::uint32_t> free_sends_;
  std::deque<Ticket> starved_;
  std::vector<char> bulk_buffer_;
  Ring ring_;
};

std::unique_ptr<Backend> make_uring_backend(Loop& loop, unsigned receive_buffers) {
  return std::make_unique<UringBackend>(loop, receive_buffers);
}

}  // namespace gyre
