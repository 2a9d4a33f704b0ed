// A descriptor whose readiness Steps wait for, before they make their own system calls.
#pragma once

#include <optional>

#include <gyre/core/wait_queue.hpp>
#include <gyre/core/watch.hpp>

namespace gyre {

class AwaitedDescriptor {
 public:
  AwaitedDescriptor(Loop& loop, Descriptor descriptor) {
    watch_.emplace(loop, std::move(descriptor), [this](Readiness) { waiters_.wake_all(); });
  }

  bool is_open() const { return watch_.has_value(); }
  int number() const { return watch_->descriptor(); }

  /// Await this while the descriptor is open. It also ends when the descriptor is closed.
  WaitQueue::Place until(Readiness readiness) {
    watch_->expect(readiness);
    return WaitQueue::Place(waiters_);
  }

  /// Only after every wait has ended.
  Descriptor release() { return watch_->release_descriptor(); }

  void close() {
    watch_.reset();
    waiters_.wake_all();
  }

 private:
  std::optional<Watch> watch_;
  WaitQueue waiters_;
};

}  // namespace gyre
