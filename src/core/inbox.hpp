// The loop's end of a LoopHandle: it collects the letters of other threads, and delivers them
// within the budget of the ready phase.
#pragma once

#include <cstddef>

#include <gyre/core/loop_handle.hpp>
#include <gyre/core/watch.hpp>

namespace gyre {

class Inbox final : private Task {
 public:
  Inbox(Loop& loop, std::size_t capacity);
  ~Inbox() override;

  const LoopHandle& handle() const { return handle_; }

 private:
  void on_bell();
  void on_turn() override;

  LoopHandle handle_;
  Watch bell_;
  List<detail::Letter> collected_;
};

}  // namespace gyre
