// One result that a callback will deliver, perhaps on another thread, made awaitable. The Promise
// stays on its loop; its Completer goes to the callback.
#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include <gyre/core/loop_handle.hpp>
#include <gyre/core/wait_queue.hpp>

namespace gyre {
namespace detail {

class PromiseState : public Counted {
 public:
  explicit PromiseState(Loop& loop);

  // On any thread. Only the one whose `claim` succeeds may store a value, and it must `publish`.
  bool claim();
  void publish(std::exception_ptr error);
  bool fail(std::exception_ptr error);

  /// On the loop's thread. When it returns, the value is the caller's to take.
  Step<> wait();

 private:
  enum class Stage { pending, arrived, taken };

  LoopHandle loop_;
  bool is_claimed_ = false;
  std::exception_ptr error_;
  Stage stage_ = Stage::pending;
  WaitQueue waiters_;
};

/// What the copies of a Completer share. The last to go fails a promise that is still open.
struct Pledge final : Counted {
  explicit Pledge(PromiseState& promise) : state(&promise) {}
  ~Pledge() override;

  Pin pin = pin_running_code();
  Shared<PromiseState> state;
};

}  // namespace detail

template <class T = void>
class Promise {
  using Value = std::conditional_t<std::is_void_v<T>, bool, T>;

  struct State final : detail::PromiseState {
    using PromiseState::PromiseState;

    std::optional<Value> value;
  };

 public:
  /// May be copied, used from any thread, and kept after the Promise or its loop has gone. The
  /// first call on any copy decides the result and returns true; later ones return false.
  class Completer {
   public:
    template <class... From>
    bool complete(From&&... value) const {
      static_assert(sizeof...(From) == (std::is_void_v<T> ? 0 : 1),
                    "Pass complete one value, or none for a Promise<void>.");
      auto& state = static_cast<State&>(*pledge_->state);
      if (!state.claim()) {
        return false;
      }
      std::exception_ptr error;
      try {
        state.value.emplace(std::forward<From>(value)...);
      } catch (...) {
        error = std::current_exception();
      }
      state.publish(std::move(error));
      return true;
    }

    bool fail(Error error) const {
      return pledge_->state->fail(std::make_exception_ptr(std::move(error)));
    }

   private:
    friend class Promise;

    explicit Completer(detail::Shared<detail::Pledge> pledge) : pledge_(std::move(pledge)) {}

    detail::Shared<detail::Pledge> pledge_;
  };

  /// Inside a Step.
  Promise() : Promise(Context::current().loop()) {}
  explicit Promise(Loop& loop) : state_(new State(loop)), pledge_(new detail::Pledge(*state_)) {}
  Promise(Promise&& other) noexcept = default;
  Promise& operator=(Promise&& other) noexcept = default;

  /// Call this before `wait`.
  Completer completer() const {
    if (!pledge_) {
      throw Error(Code::internal, "take a Promise's completer before waiting for it");
    }
    return Completer(pledge_);
  }

  /// Gives the result, once. Throws `internal` if every Completer is dropped unused. On
  /// cancellation it throws at once, and the result is kept for another `wait`.
  Step<T> wait() {
    pledge_ = {};
    return take_from(state_);
  }

 private:
  static Step<T> take_from(detail::Shared<State> state) {
    co_await state->wait();
    if constexpr (!std::is_void_v<T>) {
      co_return std::move(*state->value);
    }
  }

  detail::Shared<State> state_;
  detail::Shared<detail::Pledge> pledge_;
};

}  // namespace gyre
