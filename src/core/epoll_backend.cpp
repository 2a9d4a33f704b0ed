// Completions made from edge-triggered readiness. A descriptor that may still hold input waits in
// a queue for its next read, one read per turn, so a busy socket cannot crowd out the rest.
//
// Several sockets are read before any is handed its bytes. A system call leaves the processor's
// caches and predictors cold, which this way slows one handler in a batch, not each.

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include <gyre/core/error.hpp>
#include <gyre/core/loop.hpp>

#include "core/backend.hpp"
#include "core/handle_table.hpp"

namespace gyre {

class EpollBackend final : public Backend {
 public:
  explicit EpollBackend(Loop& loop)
      : loop_(loop), epoll_(check_system_call(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

  const char* name() const override { return "epoll"; }

  void wait(Duration at_most) override {
    int timeout = 0;
    if (queue_.empty()) {
      timeout =
          at_most == forever ? -1 : static_cast<int>(std::min<long>(at_most.count(), INT_MAX));
    }
    const int count = epoll_wait(epoll_.number(), events_.data(), max_events, timeout);
    if (count < 0 && errno != EINTR) {
      throw system_failure("epoll_wait", errno);
    }
    for (int index = 0; index < count; ++index) {
      note(events_[index]);
    }
  }

  bool has_completions() const override { return !queue_.empty(); }

  void complete() override {
    const std::size_t count = queue_.size();
    std::size_t served = 0;
    while (served < count && (served == 0 || !loop_.over_budget())) {
      serve(queue_[served++]);
      if (received_.size() == most_received || buffer_used_ > read_size) {
        deliver();
      }
    }
    deliver();
    queue_.erase(queue_.begin(), queue_.begin() + static_cast<std::ptrdiff_t>(served));
  }

  void attach(IoHandle& handle) override { handles_.add(handle); }

  // A copy in another process may keep the registration alive, but its ticket is void.
  void close(IoHandle& handle) override {
    handles_.remove(handle);
    ::close(handle.descriptor());
  }

  void detach(IoHandle& handle) override {
    epoll_ctl(epoll_.number(), EPOLL_CTL_DEL, handle.descriptor(), nullptr);
    handles_.remove(handle);
  }

  void take(IoHandle& handle, Intake intake) override {
    State& state = handles_[handle].state;
    state.intake = intake;
    if (intake == Intake::nothing) {
      return;
    }
    if (!state.is_registered) {
      update_registration(handle);
    } else if (state.is_readable) {
      enqueue(handles_.ticket(handle), state);
    }
  }

  bool is_taking(IoHandle& handle) override { return handles_[handle].state.has_received; }

  void send(IoHandle& handle, Buffer bytes, bool is_last) override {
    send_now(handle, std::move(bytes), is_last);
  }

  void watch(IoHandle& handle, Readiness readiness) override {
    State& state = handles_[handle].state;
    if (readiness == Readiness::readable) {
      state.watches_read = true;
      state.is_readable = false;
    } else {
      state.watches_write = true;
      state.is_writable = false;
    }
    update_registration(handle);
  }

 private:
  static constexpr int max_events = 512;
  static constexpr int accepts_per_turn = 64;
  static constexpr std::size_t most_received = 16;
  static constexpr std::size_t read_size = std::size_t{64} * 1024;

  struct State {
    Intake intake = Intake::nothing;
    bool is_registered : 1 = false;
    bool is_queued : 1 = false;
    bool is_readable : 1 = false;
    bool is_writable : 1 = false;
    bool has_hung_up : 1 = false;
    bool has_received : 1 = false;
    bool watches_read : 1 = false;
    bool watches_write : 1 = false;
  };

  // Also makes the kernel report readiness that is already there.
  void update_registration(IoHandle& handle) {
    State& state = handles_[handle].state;
    const Ticket ticket = handles_.ticket(handle);
    epoll_event event{.events = EPOLLET | EPOLLIN | EPOLLRDHUP, .data = {.u64 = ticket.pack()}};
    if (state.watches_write) {
      event.events |= EPOLLOUT;
    }
    const int operation = state.is_registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (epoll_ctl(epoll_.number(), operation, handle.descriptor(), &event) == 0) {
      state.is_registered = true;
      return;
    }
    // The kernel is out of memory or watches. The socket fails, and its owner finds that out.
    ::shutdown(handle.descriptor(), SHUT_RDWR);
    note({.events = EPOLLERR, .data = event.data});
  }

  void note(const epoll_event& event) {
    const Ticket ticket = Ticket::unpack(event.data.u64);
    if (auto* entry = handles_.find(ticket)) {
      State& state = entry->state;
      const bool has_failed = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
      state.has_hung_up |= has_failed || (event.events & EPOLLRDHUP) != 0;
      state.is_readable |= state.has_hung_up || (event.events & EPOLLIN) != 0;
      state.is_writable |= has_failed || (event.events & EPOLLOUT) != 0;
      enqueue(ticket, state);
    }
  }

  void enqueue(Ticket ticket, State& state) {
    if (!state.is_queued) {
      state.is_queued = true;
      queue_.push_back(ticket);
    }
  }

  void serve(Ticket ticket) {
    auto* entry = handles_.find(ticket);
    if (entry == nullptr) {
      return;
    }
    entry->state.is_queued = false;
    if (entry->state.watches_write && entry->state.is_writable) {
      entry->state.watches_write = false;
      update_registration(*entry->handle);
      entry->handle->on_ready(Readiness::writable);
      entry = handles_.find(ticket);
    }
    if (entry == nullptr || !entry->state.is_readable) {
      return;
    }
    if (entry->state.intake == Intake::bytes) {
      receive(ticket, *entry->handle, entry->state);
    } else if (entry->state.intake == Intake::connections) {
      accept(ticket);
    } else if (entry->state.watches_read) {
      entry->state.watches_read = false;
      entry->handle->on_ready(Readiness::readable);
    }
  }

  void receive(Ticket ticket, IoHandle& handle, State& state) {
    char* place = buffer_.data() + buffer_used_;
    const ssize_t count =
        ::syscall(SYS_recvfrom, handle.descriptor(), place, read_size, 0, nullptr, nullptr);
    if (count > 0) {
      // A short read has emptied a stream socket (epoll(7)), but for an end that is still to come.
      state.is_readable = state.has_hung_up || static_cast<std::size_t>(count) == read_size;
      if (state.is_readable) {
        enqueue(ticket, state);
      }
      state.has_received = true;
      received_.emplace_back(ticket, std::span(place, count));
      buffer_used_ += count;
    } else if (count < 0 && errno == EAGAIN) {
      state.is_readable = false;
    } else {
      state.intake = Intake::nothing;
      handle.on_receive_ended(count == 0 ? 0 : errno);
    }
  }

  void deliver() {
    for (const auto& [ticket, bytes] : received_) {
      if (auto* entry = handles_.find(ticket)) {
        entry->state.has_received = false;
        entry->handle->on_received(bytes);
      }
    }
    received_.clear();
    buffer_used_ = 0;
  }

  void accept(Ticket ticket) {
    for (int taken = 0;; ++taken) {
      auto* entry = handles_.find(ticket);
      if (entry == nullptr || entry->state.intake != Intake::connections) {
        return;
      }
      if (taken == accepts_per_turn) {
        enqueue(ticket, entry->state);
        return;
      }
      const int socket =
          accept4(entry->handle->descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (socket >= 0) {
        entry->handle->on_accepted(socket);
      } else if (errno == EAGAIN) {
        entry->state.is_readable = false;
        return;
      } else {
        entry->state.intake = Intake::nothing;
        entry->handle->on_accepted(-errno);
      }
    }
  }

  Loop& loop_;
  Descriptor epoll_;
  HandleTable<State> handles_;
  std::vector<Ticket> queue_;
  std::array<epoll_event, max_events> events_{};
  std::vector<std::pair<Ticket, std::span<char>>> received_;
  std::size_t buffer_used_ = 0;
  std::array<char, 2 * read_size> buffer_{};
};

std::unique_ptr<Backend> make_epoll_backend(Loop& loop) {
  return std::make_unique<EpollBackend>(loop);
}

}  // namespace gyre
