// Work that a Loop runs soon. The object is its own queue entry, so posting it cannot fail, posting
// it twice runs it once, and destroying it withdraws it.
#pragma once

#include <gyre/core/list.hpp>

namespace gyre {

class Task : private Link<Task> {
 public:
  virtual ~Task() = default;

  bool is_posted() const { return is_linked(); }
  void withdraw() { unlink(); }

 private:
  friend class Loop;
  friend class List<Task>;

  /// May destroy or post the task.
  virtual void on_turn() = 0;
};

/// A Task, as a member, that calls a method of its owner.
template <class Owner, void (Owner::*Method)()>
class MemberTask final : public Task {
 public:
  explicit MemberTask(Owner& owner) : owner_(owner) {}

 private:
  void on_turn() override { (owner_.*Method)(); }

  Owner& owner_;
};

}  // namespace gyre
