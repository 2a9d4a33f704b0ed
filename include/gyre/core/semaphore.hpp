// Limits on how many Steps of one loop do something at once. Waiters are served in order of
// arrival. Destroying a Semaphore or a Mutex fails its waiters with `unavailable`, and its permits
// may outlive it.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <gyre/core/shared.hpp>
#include <gyre/core/step.hpp>

namespace gyre {

class Semaphore {
  struct State;

 public:
  /// Goes back to the semaphore when it is destroyed.
  class [[nodiscard("keep the permit in a variable, or it is given back at once")]] Permit {
   public:
    Permit() = default;
    Permit(Permit&& other) noexcept = default;
    Permit& operator=(Permit other) noexcept {
      std::swap(state_, other.state_);
      return *this;
    }
    ~Permit() { release(); }

    /// Gives it back early.
    void release() noexcept;

   private:
    friend struct State;

    detail::Shared<State> state_;
  };

  explicit Semaphore(std::size_t permits);
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore();

  /// On cancellation it throws at once, and takes no permit.
  Step<Permit> acquire();
  /// Never overtakes a waiter.
  std::optional<Permit> try_acquire();

  std::size_t available() const;

 private:
  detail::Shared<State> state_;
};

/// Keeps other Steps out across a wait. It is not recursive, and not for threads.
class Mutex {
 public:
  using Guard = Semaphore::Permit;

  /// On cancellation it throws at once, without the lock.
  Step<Guard> lock() { return semaphore_.acquire(); }
  std::optional<Guard> try_lock() { return semaphore_.try_acquire(); }

 private:
  Semaphore semaphore_{1};
};

}  // namespace gyre
