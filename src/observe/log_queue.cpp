#include "observe/log_queue.hpp"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <utility>

namespace gyre::log {
namespace {

constexpr std::size_t most_waiting = std::size_t{1024} * 1024;

void write_fully(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      // Another process that shares the descriptor has made it non-blocking.
      pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

/// A pipe keeps a write of up to PIPE_BUF bytes in one piece, whoever else is writing to it.
void write_lines(std::string_view lines) {
  while (!lines.empty()) {
    const std::size_t last_that_fits = lines.rfind('\n', PIPE_BUF - 1);
    const std::size_t size = (last_that_fits != lines.npos ? last_that_fits : lines.find('\n')) + 1;
    write_fully(lines.substr(0, size));
    lines.remove_prefix(size);
  }
}

}  // namespace

void LogQueue::push(std::string_view line) {
  {
    const std::lock_guard lock(mutex_);
    has_writer_ = has_writer_ || start_writer();
    ++pushed_;
    if (waiting_.size() + line.size() > most_waiting) {
      ++dropped_;
      return;
    }
    waiting_ += line;
  }
  has_work_.notify_one();
}

void LogQueue::flush(Duration at_most) {
  std::unique_lock lock(mutex_);
  const std::uint64_t target = pushed_;
  // The standard library overflows on a time that never comes.
  has_progressed_.wait_for(lock, std::min<Duration>(at_most, std::chrono::years(1)),
                           [&] { return settled_ >= target; });
}

bool LogQueue::start_writer() {
  // A signal that this thread took would never reach the loop's signalfd, and SIGPIPE would kill.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const auto run = [](void* queue) -> void* { static_cast<LogQueue*>(queue)->write_forever(); };
  const bool has_started = ::pthread_create(&thread, nullptr, run, this) == 0;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (has_started) {
    ::pthread_setname_np(thread, "gyre-log");
    ::pthread_detach(thread);
  }
  return has_started;
}

void LogQueue::write_forever() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [this] { return settled_ < pushed_; });
    const std::string lines = std::exchange(waiting_, {});
    const std::uint64_t dropped = std::exchange(dropped_, 0);
    const std::uint64_t taken = pushed_;
    lock.unlock();

    write_lines(lines);
    if (dropped > 0) {
      write_lines(report_loss_(dropped));
    }

    lock.lock();
    settled_ = taken;
    has_progressed_.notify_all();
  }
}

}  // namespace gyre::log
