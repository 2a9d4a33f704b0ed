// Typed events within one loop. Listeners are called inside `emit`, in the order in which they
// subscribed. A listener may subscribe, unsubscribe, emit, or destroy the emitter.
#pragma once

#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include <gyre/core/context.hpp>
#include <gyre/core/shared.hpp>

namespace gyre {
namespace detail {

struct Listener : Counted, Link<Listener> {
  /// `event` points to the emitter's tuple of references.
  virtual void hear(const void* event) = 0;
  virtual void on_emitter_destroyed() {}

  bool is_once = false;
};

template <class... Arguments>
struct EventValue {
  using Type = std::tuple<Arguments...>;
};
template <class Argument>
struct EventValue<Argument> {
  using Type = Argument;
};

}  // namespace detail

/// Unsubscribes when it is destroyed. It may outlive the emitter.
class [[nodiscard("keep the Subscription, or the listener is removed at once")]] Subscription {
 public:
  Subscription() = default;
  explicit Subscription(detail::Listener* listener) : listener_(listener) {}
  Subscription(Subscription&& other) noexcept = default;
  Subscription& operator=(Subscription other) noexcept {
    std::swap(listener_, other.listener_);
    return *this;
  }
  ~Subscription() { unsubscribe(); }

  /// The listener is not called again, even by an `emit` that is under way.
  void unsubscribe() noexcept;

 private:
  detail::Shared<detail::Listener> listener_;
};

namespace detail {

class Audience {
 public:
  ~Audience();

  Subscription add(Listener* owned, bool is_once);
  void tell(const void* event);
  bool empty() const { return listeners_.empty(); }

 private:
  List<Listener> listeners_;
};

}  // namespace detail

template <class... Arguments>
class Emitter {
  using Event = std::tuple<const Arguments&...>;
  using Value = typename detail::EventValue<std::remove_cvref_t<Arguments>...>::Type;
  using Next = std::conditional_t<sizeof...(Arguments) == 0, void, Value>;

 public:
  /// One that is added during an `emit` hears only later events.
  template <class Callable>
  Subscription on(Callable listener) {
    return audience_.add(new Calling<Callable>(std::move(listener)), false);
  }

  template <class Callable>
  Subscription once(Callable listener) {
    return audience_.add(new Calling<Callable>(std::move(listener)), true);
  }

  /// Gives a copy of the first event after this call, even one that comes before the Step is
  /// awaited: nothing, the one argument, or a tuple. Throws `unavailable` if the emitter is
  /// destroyed first. On cancellation it throws at once.
  Step<Next> next() {
    auto* listener = new Waiting;
    return take_from(*listener, audience_.add(listener, true));
  }

  /// A listener's exception comes out here, and the listeners after it miss the event.
  void emit(const Arguments&... arguments) {
    const Event event(arguments...);
    audience_.tell(&event);
  }

  bool has_listeners() const { return !audience_.empty(); }

 private:
  template <class Callable>
  struct Calling final : detail::Listener {
    static_assert(!detail::is_step<std::invoke_result_t<Callable&, const Arguments&...>>,
                  "Give an Emitter a plain function. To start a Step, call Scope::spawn in it.");

    explicit Calling(Callable listener) : callable(std::move(listener)) {}
    void hear(const void* event) override {
      std::apply(callable, *static_cast<const Event*>(event));
    }

    Callable callable;
  };

  struct Waiting final : detail::Listener {
    void hear(const void* event) override {
      wait.wake();
      value.emplace(std::make_from_tuple<Value>(*static_cast<const Event*>(event)));
    }
    void on_emitter_destroyed() override { wait.wake(); }

    Wait wait;
    std::optional<Value> value;
  };

  static Step<Next> take_from(Waiting& listener, [[maybe_unused]] Subscription owner) {
    co_await listener.wait;
    if (!listener.value) {
      throw Error(Code::unavailable, "the Emitter was destroyed before its next event");
    }
    if constexpr (!std::is_void_v<Next>) {
      co_return std::move(*listener.value);
    }
  }

  detail::Audience audience_;
};

}  // namespace gyre
