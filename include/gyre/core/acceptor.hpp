// Takes connections from a listening socket. When the process runs out of descriptors, it rests
// briefly and tries again, and clients wait in the socket's backlog.
#pragma once

#include <functional>

#include <gyre/core/io_handle.hpp>
#include <gyre/core/timer.hpp>

namespace gyre {

class Acceptor final : public IoHandle, private Timer {
 public:
  /// Neither may destroy the acceptor.
  struct Handlers {
    /// The socket is non-blocking and closes on exec.
    std::function<void(Descriptor socket)> on_connection;
    /// Told the errno at the start of each spell of failures.
    std::function<void(int error)> on_failure;
  };

  /// Starts paused.
  Acceptor(Loop& loop, Descriptor listener, Handlers handlers);

  void resume();

  /// Connections that the kernel had already taken are still delivered.
  void pause();
  /// Paused, with all of those delivered.
  bool is_at_rest();

  /// Delivers the connections that are waiting, which closing would reset, then closes the socket
  /// and calls `then`.
  void finish(std::function<void()> then);

 private:
  enum class State { paused, accepting, finishing };

  void on_accepted(int result) override;
  void on_timer() override;
  void on_turn() override;

  Handlers handlers_;
  std::function<void()> on_finished_;
  State state_ = State::paused;
  bool is_failing_ = false;
};

}  // namespace gyre
