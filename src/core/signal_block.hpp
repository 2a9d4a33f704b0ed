// Blocks signals in the calling thread until the end of a scope.
#pragma once

#include <cerrno>
#include <csignal>

namespace gyre {

class SignalBlock {
 public:
  explicit SignalBlock(const sigset_t& signals) { pthread_sigmask(SIG_BLOCK, &signals, &before_); }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Gives the count of a write of `size` bytes, or a negated errno. It is for a call that has no
/// MSG_NOSIGNAL: the SIGPIPE that it raises in this thread (pipe(7)) is blocked and then taken.
template <class Write>
ssize_t write_without_signal(std::size_t size, Write write) {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  const SignalBlock block(broken_pipe);
  sigset_t pending;
  sigpending(&pending);
  const ssize_t count = write();
  const ssize_t result = count < 0 ? -errno : count;
  // One that was pending before is not ours to take.
  if (result != static_cast<ssize_t>(size) && sigismember(&pending, SIGPIPE) == 0) {
    const timespec no_wait{};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
  }
  return result;
}

}  // namespace gyre
