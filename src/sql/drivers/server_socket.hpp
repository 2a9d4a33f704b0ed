// The socket of a database's client library, which makes its own system calls.
#pragma once

#include <fcntl.h>
#include <poll.h>

#include <gyre/core/loop.hpp>

#include "core/awaited_descriptor.hpp"

namespace gyre::sql {

class ServerSocket {
 public:
  /// It watches a copy, since the library closes its own whenever it sees fit.
  explicit ServerSocket(int socket)
      : loop_(Context::current().loop()),
        watched_(loop_, Descriptor(check_system_call(fcntl(socket, F_DUPFD_CLOEXEC, 0), "dup"))) {}

  int number() const { return watched_.number(); }

  /// Await this. It may end with neither to be done.
  WaitQueue::Place until_ready(bool to_read, bool to_write) {
    if (to_read && to_write) {
      watched_.until(Readiness::readable);
    }
    return watched_.until(to_write ? Readiness::writable : Readiness::readable);
  }

  void note_answer() { answered_at_ = loop_.now(); }

  /// A server says nothing between statements, unless it is that the session has ended.
  bool is_silent() const {
    pollfd wanted{.fd = number(), .events = POLLIN | POLLRDHUP};
    return loop_.now() < answered_at_ + Duration(2) || poll(&wanted, 1, 0) == 0;
  }

 private:
  Loop& loop_;
  AwaitedDescriptor watched_;
  TimePoint answered_at_;
};

}  // namespace gyre::sql
