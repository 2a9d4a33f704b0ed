// What a Loop needs of the kernel, in completion style: ask for an operation, and the handle is
// called with its result. Only `send` may complete before it returns.
#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include <gyre/core/io_handle.hpp>
#include <gyre/core/time.hpp>

namespace gyre {

class Backend {
 public:
  /// What a handle takes from its descriptor, for as long as it is receiving.
  enum class Intake : unsigned char { nothing, bytes, connections };

  virtual ~Backend() = default;

  virtual const char* name() const = 0;

  /// Starts what was asked for, and sleeps until something completes.
  virtual void wait(Duration at_most) = 0;
  virtual bool has_completions() const = 0;
  /// Calls the handles, while the loop's budget lasts.
  virtual void complete() = 0;

  virtual void attach(IoHandle& handle) = 0;
  /// Abandons the handle's operations and closes its descriptor.
  virtual void close(IoHandle& handle) = 0;
  /// Forgets a handle that has no operation pending, and leaves its descriptor open.
  virtual void detach(IoHandle& handle) = 0;

  /// The end of the input, or an error, stops the intake. After a change to `nothing`, what the
  /// kernel had already taken is still delivered.
  virtual void take(IoHandle& handle, Intake intake) = 0;

  /// Whether the kernel may yet deliver something, after a change to `nothing`.
  virtual bool is_taking(IoHandle& /*handle*/) { return false; }

  /// Sends what the socket will take without waiting, and hands the buffer back with the result.
  /// `is_last` holds a short tail back, to share a packet with the FIN that must follow.
  virtual void send(IoHandle& handle, Buffer bytes, bool is_last) = 0;

  /// Reports once, when the descriptor is ready or has failed.
  virtual void watch(IoHandle& handle, Readiness readiness) = 0;

 protected:
  static constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

  // By number, since `send` and `recv` are cancellation points, at two atomic operations each.
  static void send_now(IoHandle& handle, Buffer bytes, bool is_last) {
    const ssize_t sent = ::syscall(SYS_sendto, handle.descriptor(), bytes.data(), send_size(bytes),
                                   send_flags | (is_last ? MSG_MORE : 0), nullptr, 0);
    handle.on_sent(sent < 0 ? -errno : static_cast<int>(sent), std::move(bytes));
  }

  static std::size_t send_size(const Buffer& bytes) {
    return std::min(bytes.size(), std::size_t{1} << 30);
  }
};

std::unique_ptr<Backend> make_epoll_backend(Loop& loop);

/// Throws if the kernel refuses, with the likely cause.
std::unique_ptr<Backend> make_uring_backend(Loop& loop, unsigned receive_buffers);

}  // namespace gyre
