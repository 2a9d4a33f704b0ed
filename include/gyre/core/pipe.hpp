// This side of the pipes to a child process. The calls on one pipe take effect in the order in
// which they are awaited. A pipe closes when it is destroyed, which ends the calls that wait.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/shared.hpp>
#include <gyre/core/step.hpp>

namespace gyre {

class Loop;

namespace detail {

struct PipeState;

class PipeEnd {
 public:
  /// Not connected: each wait on it throws.
  PipeEnd() = default;
  /// The descriptor must be non-blocking, or empty.
  PipeEnd(Loop& loop, Descriptor descriptor);
  PipeEnd(PipeEnd&& other) noexcept = default;
  PipeEnd& operator=(PipeEnd other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~PipeEnd() { close(); }

  void close() noexcept;

 protected:
  const Shared<PipeState>& state() const { return state_; }

 private:
  Shared<PipeState> state_;
};

}  // namespace detail

class PipeReader : public detail::PipeEnd {
 public:
  using PipeEnd::PipeEnd;

  /// Gives what has arrived, up to 64 KiB, and nothing only at the end. On cancellation it throws
  /// at once, and takes no bytes.
  Step<std::string> read();

  /// Gives all that comes until the end, and throws if that is over `limit` bytes. On cancellation
  /// it throws at once, and what it had read is lost.
  Step<std::string> read_to_end(std::size_t limit);
};

class PipeWriter : public detail::PipeEnd {
 public:
  using PipeEnd::PipeEnd;

  /// Waits until the pipe has taken all of the bytes. False if either end closes first, which
  /// raises no SIGPIPE. On cancellation it throws at once, perhaps with some of the bytes written.
  Step<bool> write(std::string bytes);
};

}  // namespace gyre
