#include "core/reaper.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include <gyre/core/error.hpp>

namespace gyre {
namespace {

// Whether the child is gone.
bool reap(pid_t id, int flags) {
  return TEMP_FAILURE_RETRY(::waitpid(id, nullptr, flags)) != 0;
}

// Negative if something else has reaped the child, as the kernel does when SIGCHLD is ignored.
int peek(const Descriptor& pidfd, siginfo_t& report) {
  return ::waitid(P_PIDFD, pidfd.number(), &report, WEXITED | WNOHANG | WNOWAIT);
}

bool is_unreaped(const Descriptor& pidfd) {
  siginfo_t report{};
  return peek(pidfd, report) == 0;
}

// The child gets the signal once, even if it has moved to another group.
void send_to_group(pid_t id, int signal) {
  ::kill(-id, signal);
  if (::getpgid(id) != id) {
    ::kill(id, signal);
  }
}

}  // namespace

Reaper::~Reaper() {
  for (const Dying& child : dying_) {
    reap(child.id, 0);
  }
}

void Reaper::adopt(pid_t id, Descriptor pidfd) {
  if (reap(id, WNOHANG)) {
    return;
  }
  const auto child = dying_.emplace(dying_.end());
  child->id = id;
  child->watch.emplace(loop_, std::move(pidfd), [this, child](Readiness) {
    reap(child->id, WNOHANG);
    dying_.erase(child);
  });
  child->watch->expect(Readiness::readable);
}

// The system call is made by number, because glibc 2.36 declares its wrapper for C alone.
OwnedChild::OwnedChild(Reaper& reaper, pid_t id)
    : reaper_(reaper), id_(id), pidfd_(static_cast<int>(::syscall(SYS_pidfd_open, id, 0))) {
  if (!pidfd_) {
    const int error_number = errno;
    if (error_number != ESRCH) {
      send_to_group(id, SIGKILL);
      reap(id, 0);
    }
    throw system_failure("cannot watch a child process", error_number);
  }
}

OwnedChild::~OwnedChild() {
  if (pidfd_ && is_unreaped(pidfd_)) {
    send_to_group(id_, SIGKILL);
    reaper_.adopt(id_, std::move(pidfd_));
  }
}

std::optional<ExitStatus> OwnedChild::status() const {
  siginfo_t report{};
  check_system_call(peek(pidfd_, report),
                    "cannot learn how a child process ended (SIGCHLD must not be ignored)");
  if (report.si_pid == 0) {
    return std::nullopt;
  }
  if (report.si_code == CLD_EXITED) {
    return ExitStatus{.code = report.si_status};
  }
  return ExitStatus{.code = -1, .signal = report.si_status};
}

void OwnedChild::signal_group(int signal) const {
  if (is_unreaped(pidfd_)) {
    send_to_group(id_, signal);
  }
}

}  // namespace gyre
