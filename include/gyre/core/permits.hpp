// A count that Steps take from, first come first served: the core of Semaphore, Mutex, Channel and
// Interval. A waiter is woken with a permit set aside for it, so nobody overtakes it, and that
// permit passes to the next in line if the waiter is cancelled or destroyed before it can use it.
#pragma once

#include <cstddef>

#include <gyre/core/context.hpp>

namespace gyre::detail {

/// For a Step that has been woken, and is about to use up what it waited for. It lets cancellation
/// beat the wake, so that the loser of `any` takes nothing.
void throw_if_cancelled();

class Permits {
 public:
  /// Joins the line when it is made. Await it, or look at `is_granted` at once. It must not outlive
  /// the Permits.
  class Claim : public Wait, public Link<Claim> {
   public:
    explicit Claim(Permits& permits);
    ~Claim();

    /// Throws on cancellation, even if the claim has been granted.
    void await_resume();

    /// False after a wait only if the Permits are closed.
    bool is_granted() const { return holds_permit_ && !permits_.is_closed_; }
    /// The permit is no longer given back with the claim.
    void spend() { holds_permit_ = false; }

   private:
    friend class Permits;

    Permits& permits_;
    bool holds_permit_ = false;
  };

  explicit Permits(std::size_t count) : available_(count) {}

  std::size_t available() const { return available_; }
  bool is_closed() const { return is_closed_; }

  void add();
  /// Refuses every claim, present or future.
  void close();

 private:
  std::size_t available_;  // 0 while anyone is in line
  List<Claim> line_;
  bool is_closed_ = false;
};

}  // namespace gyre::detail
