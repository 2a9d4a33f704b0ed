// Work that a Loop runs at a given time: never early, and within about a millisecond when the loop
// is free. Setting and cancelling cost O(1) and allocate nothing. Destroying a timer cancels it.
#pragma once

#include <gyre/core/list.hpp>
#include <gyre/core/time.hpp>

namespace gyre {

class Timer : private Link<Timer> {
 public:
  virtual ~Timer() = default;

  bool is_set() const { return is_linked(); }
  void cancel_timer() { unlink(); }

  /// The time that it was last set for.
  TimePoint due() const { return due_; }

 private:
  friend class TimerWheel;
  friend class List<Timer>;

  /// May destroy or set the timer.
  virtual void on_timer() = 0;

  TimePoint due_;
};

/// A Timer, as a member, that calls a method of its owner.
template <class Owner, void (Owner::*Method)()>
class MemberTimer final : public Timer {
 public:
  explicit MemberTimer(Owner& owner) : owner_(owner) {}

 private:
  void on_timer() override { (owner_.*Method)(); }

  Owner& owner_;
};

}  // namespace gyre
