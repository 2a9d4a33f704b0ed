// The base of everything that does I/O on a descriptor, and all that a back end knows of it.
// A handle may be destroyed with operations pending: their completions reach nobody, not even a
// later handle with the same descriptor number.
#pragma once

#include <span>

#include <gyre/core/buffer.hpp>
#include <gyre/core/descriptor.hpp>
#include <gyre/core/task.hpp>

namespace gyre {

class Loop;

enum class Readiness { readable, writable };

class IoHandle : protected Task {
 public:
  ~IoHandle() override { close_descriptor(); }

  Loop& loop() const { return loop_; }

  /// Negative once the handle is closed.
  int descriptor() const { return descriptor_; }

 protected:
  /// The descriptor must be non-blocking.
  IoHandle(Loop& loop, Descriptor descriptor);

  /// No completion follows.
  void close_descriptor();

  /// Gives the descriptor back. No operation may be pending.
  Descriptor release_descriptor();

  /// The number that it had, once it is closed.
  int closed_descriptor() const { return ~descriptor_; }

 private:
  friend class Backend;
  friend class EpollBackend;
  friend class UringBackend;

  // Results are a count, a descriptor or a negated errno. Each call may destroy the handle.
  virtual void on_accepted(int /*result*/) {}
  virtual void on_received(std::span<char> /*bytes*/) {}
  virtual void on_receive_ended(int /*error*/) {}
  virtual void on_sent(int /*result*/, Buffer /*bytes*/) {}
  virtual void on_ready(Readiness /*readiness*/) {}
  void on_turn() override {}

  Loop& loop_;
  int descriptor_;
};

}  // namespace gyre
