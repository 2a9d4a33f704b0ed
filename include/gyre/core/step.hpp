// A Step is work that waits without blocking: a coroutine that starts when it is awaited, and runs
// under its caller's deadline and cancellation.
//
// Once a context is cancelled, no further Step starts in it and every wait throws. A suspended Step
// may also be destroyed outright; whatever it waits for must let go of it in a destructor.
#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include <gyre/core/pool.hpp>

namespace gyre {

template <class T = void>
class Step;

/// The part of a Step's state that does not depend on the type of its result.
struct Frame : pool::Allocated {
  std::suspend_always initial_suspend() const noexcept { return {}; }
  std::suspend_always final_suspend() const noexcept { return {}; }
  void unhandled_exception(std::source_location step = std::source_location::current()) noexcept;

  /// Makes this the child of `caller`, which has to suspend. Their context then runs it.
  void enter(Frame& caller) noexcept;
  /// Throws its error into the Step that awaits it.
  [[noreturn]] void rethrow() const;
  /// For a Step that has run off its end, of which GCC gives no warning.
  [[noreturn]] static void fail_without_result();

  std::coroutine_handle<> coroutine;
  Frame* parent = nullptr;  ///< The Step that awaits this one; null at the root of a context.
  /// Its latest `co_await`.
  std::source_location waits_at;
  std::exception_ptr error;
  bool starts_when_cancelled = false;  ///< For a Step that cleans up.
  /// Even when the loop's budget is spent. For a Step that waits for what its caller has just found
  /// missing: a turn in between could bring the wake before the wait.
  bool starts_at_once = false;
};

namespace detail {

template <class T>
struct Result : Frame {
  template <class From = T>
  void return_value(From&& result) {
    static_assert(std::is_constructible_v<T, From>,
                  "Give co_return a value of the Step's type. Another Step needs co_await first.");
    value.emplace(std::forward<From>(result));
  }

  std::optional<T> value;
};

template <>
struct Result<void> : Frame {
  void return_void() const noexcept {}
};

template <class T>
inline constexpr bool is_step = false;
template <class T>
inline constexpr bool is_step<Step<T>> = true;

template <class T>
struct Awaited {
  using Type = T;
};
template <class T>
struct Awaited<Step<T>> {
  using Type = T;
};

}  // namespace detail

/// What a function gives in the end: `T` for `Step<T>`, and any other type as it is.
template <class T>
using Awaited = typename detail::Awaited<T>::Type;

template <class T>
class [[nodiscard("a Step does nothing until it is awaited")]] Step {
  static_assert(!std::is_reference_v<T>, "Return a value from a Step, not a reference.");

 public:
  struct promise_type : detail::Result<T> {
    Step get_return_object() noexcept {
      this->coroutine = std::coroutine_handle<promise_type>::from_promise(*this);
      return Step(*this);
    }
  };

  struct Awaiter {
    bool await_ready() const noexcept { return false; }
    template <class Caller>
    void await_suspend(
        std::coroutine_handle<Caller> caller,
        std::source_location place = std::source_location::current()) const noexcept {
      caller.promise().waits_at = place;
      step.frame().enter(caller.promise());
    }
    T await_resume() const { return step.take_result(); }

    Step step;
  };

  Step() = default;
  template <std::same_as<T> Value>
  Step(const Value& /*value*/) {
    static_assert(false, "Write co_return, not return, in a function that gives a Step.");
  }
  Step(Step&& other) noexcept : promise_(std::exchange(other.promise_, nullptr)) {}
  Step& operator=(Step other) noexcept {
    std::swap(promise_, other.promise_);
    return *this;
  }
  ~Step() {
    if (promise_ != nullptr) {
      promise_->coroutine.destroy();
    }
  }

  /// A Step runs once, so awaiting uses it up.
  Awaiter operator co_await() && noexcept { return {std::move(*this)}; }
  template <class = void>
  Awaiter operator co_await() & {
    static_assert(false, "Write co_await std::move(step): awaiting a Step uses it up.");
  }

  /// For code that runs Steps: the frame to start, and then the result or its exception.
  Frame& frame() const { return *promise_; }
  T take_result() const {
    if (promise_->error) {
      promise_->rethrow();
    }
    if constexpr (!std::is_void_v<T>) {
      if (!promise_->value) {
        promise_->fail_without_result();
      }
      return std::move(*promise_->value);
    }
  }

 private:
  explicit Step(promise_type& promise) : promise_(&promise) {}

  promise_type* promise_ = nullptr;
};

namespace detail {
template <class T>
Step<T> at_once(Step<T> step) {
  step.frame().starts_at_once = true;
  return step;
}
}  // namespace detail

}  // namespace gyre
