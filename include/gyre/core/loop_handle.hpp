// How another thread hands work to a Loop. A handle may be copied, used from any thread, and kept
// after its loop has been destroyed.
#pragma once

#include <type_traits>
#include <utility>

#include <gyre/core/list.hpp>
#include <gyre/core/shared.hpp>

namespace gyre {

class Inbox;

namespace detail {

class LetterSlot;

class Letter : public Link<Letter> {
 public:
  virtual ~Letter() = default;
  virtual void deliver() = 0;

  Letter* earlier = nullptr;  ///< The one that was posted before, until the loop collects both.
};

template <class Callable>
class LetterOf final : public Letter {
  static_assert(std::is_void_v<std::invoke_result_t<Callable&>>,
                "Post a callable that returns nothing. To start a Step, call Scope::spawn in it.");

 public:
  explicit LetterOf(Callable callable) : callable_(std::move(callable)) {}
  void deliver() override { callable_(); }

 private:
  Callable callable_;
};

}  // namespace detail

class LoopHandle {
 public:
  /// Behaves as the handle of a loop that has gone.
  LoopHandle() = default;

  /// Has the loop call `callable()` and destroy it, in the order of posting. If the loop is
  /// destroyed first, so is the callable, uncalled. What it throws comes out of `Loop::run`.
  /// Returns false if the loop has gone. Throws `overloaded` if `inbox_size` calls are waiting.
  template <class Callable>
  bool post(Callable callable) const {
    return send(new detail::LetterOf<Callable>(std::move(callable)), Room::needed);
  }

  /// Like `post`, but is never refused for lack of room. For news of work whose amount has a bound
  /// of its own.
  template <class Callable>
  bool post_completion(Callable callable) const {
    return send(new detail::LetterOf<Callable>(std::move(callable)), Room::assured);
  }

 private:
  friend class Inbox;

  enum class Room { needed, assured };

  explicit LoopHandle(detail::LetterSlot* slot);

  bool send(detail::Letter* owned, Room room) const;

  detail::Shared<detail::LetterSlot> slot_;
};

}  // namespace gyre
