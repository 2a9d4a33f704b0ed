// A Scope runs Steps side by side, and none of them outlives it.
//
// The first child to fail cancels the others, and `join` throws its error once they have all ended.
// A Scope that is destroyed without `join`, as when an exception passes, destroys its children
// where they wait, so they never see their parent's variables gone.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <gyre/core/context.hpp>
#include <gyre/core/erased.hpp>

namespace gyre {
namespace detail {

// The frame of this Step holds the callable, so a lambda's captures live as long as it runs.
template <class Callable, class... Arguments>
Step<> own_and_call(Callable callable, Arguments... arguments) {
  if constexpr (is_step<std::invoke_result_t<Callable&, Arguments...>>) {
    co_await callable(std::move(arguments)...);
  } else {
    callable(std::move(arguments)...);
    co_return;
  }
}

template <class Callable, class... Arguments>
Step<> make_owning_step(Callable callable, Arguments... arguments) {
  static_assert(!is_step<Callable>,
                "Pass spawn the function and its arguments, as in spawn(work, 1), not the Step "
                "from work(1): spawn has to own what the Step refers to.");
  if constexpr (!is_step<Callable>) {
    return own_and_call(std::move(callable), std::move(arguments)...);
  }
}

}  // namespace detail

class Scope : private Dependant {
 public:
  /// Inside a Step, whose deadline, cancellation and trace the children inherit.
  Scope();
  /// For work that belongs to no request.
  explicit Scope(Loop& loop) : loop_(loop) {}
  ~Scope() override;

  /// Starts `callable(arguments...)` once the caller next waits. The scope keeps the callable and
  /// the arguments until it ends. Throws the error of a child that has failed.
  template <class Callable, class... Arguments>
  void spawn(Callable callable, Arguments... arguments) {
    adopt(detail::make_owning_step(std::move(callable), std::move(arguments)...));
  }

  /// Waits until no child is left. On cancellation, the children are cancelled and waited for.
  Step<> join();

  /// Cancels every child, present or future. `join` does not count that as a failure.
  void cancel();

  /// The same, but leaves later children alone.
  void cancel_present();

  /// Destroys the children where they wait, as the destructor does.
  void destroy_all();

  std::size_t size() const { return size_; }

  // The compiled core of `spawn`, `all`, `any` and `timeout`. A Step that is marked `at_once`
  // starts on the spot.

  void adopt(Step<> step, TimePoint deadline = never);
  /// Runs a Step that the caller owns, and which keeps its own result.
  void borrow(Frame& frame, TimePoint deadline = never);
  /// Like `join`, but the first child to succeed cancels the others, and is returned.
  /// It throws the first error only if all fail.
  Step<Frame*> join_first();

 private:
  class Child;

  void cancel(Code reason) override;
  void on_outliving() override;
  Step<> wait_for_children();
  [[noreturn]] void rethrow_first_error() const;
  void launch(Frame& frame, Step<> owned, TimePoint deadline);
  void on_child_finished(Child& child, Frame& frame);

  Loop& loop_;
  Context* parent_ = nullptr;
  List<Child> children_;
  std::size_t size_ = 0;
  Wait* joiner_ = nullptr;
  Code cancellation_ = Code::ok;
  bool was_cancelled_by_owner_ = false;
  bool wants_first_success_ = false;
  Frame* first_success_ = nullptr;
  std::exception_ptr first_error_;
  Erased first_trail_;
};

}  // namespace gyre
