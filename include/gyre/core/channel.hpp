// A bounded queue between the Steps of one loop, with any number of senders and receivers, each
// served in order of arrival. An item stays in the queue until a receiver is running, so one that
// is cancelled or destroyed takes nothing with it.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <gyre/core/permits.hpp>
#include <gyre/core/shared.hpp>

namespace gyre {
namespace detail {

class ChannelState final : public Counted {
 public:
  struct Item : Link<Item>, pool::Allocated {
    virtual ~Item() = default;
  };

  explicit ChannelState(std::size_t capacity);
  ~ChannelState() override;

  // `push` spends a granted claim on `room`, and `pop` one on `stock`.
  void push(Permits::Claim& claim, Item* owned);
  Item& front() { return items_.front(); }
  void pop(Permits::Claim& claim);

  std::size_t size() const { return size_; }
  void close();
  [[noreturn]] static void refuse_send();

  Permits room;
  Permits stock{0};

 private:
  void end_if_drained();

  List<Item> items_;
  std::size_t size_ = 0;
};

}  // namespace detail

template <class T>
class Channel {
 public:
  /// Throws if the capacity is 0. Memory is taken only for the items that are there.
  explicit Channel(std::size_t capacity) : state_(new State(capacity)) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(); }

  /// Waits for room. Throws `unavailable` if the channel is closed. On cancellation it throws at
  /// once, and the item is not sent.
  Step<> send(T item) { return send_to(state_, std::move(item)); }

  /// Waits for an item. Gives nothing once the channel is closed and empty. On cancellation it
  /// throws at once, and takes no item.
  Step<std::optional<T>> receive() { return receive_from(state_); }

  /// False, with the item untouched, if the channel is full or closed.
  template <class From = T>
  [[nodiscard]] bool try_send(From&& item) {
    Claim claim(state_->room);
    return put(*state_, claim, std::forward<From>(item));
  }

  /// Nothing if there is no item, or each is due to a receiver that was waiting.
  std::optional<T> try_receive() {
    Claim claim(state_->stock);
    return take(*state_, claim);
  }

  /// Fails the senders, present and future. What was sent can still be received.
  void close() { state_->close(); }

  bool is_closed() const { return state_->room.is_closed(); }
  std::size_t size() const { return state_->size(); }

 private:
  using State = detail::ChannelState;
  using Claim = detail::Permits::Claim;

  struct Item final : State::Item {
    explicit Item(T item) : value(std::move(item)) {}

    T value;
  };

  template <class From>
  static bool put(State& state, Claim& claim, From&& item) {
    if (!claim.is_granted()) {
      return false;
    }
    state.push(claim, new Item(std::forward<From>(item)));
    return true;
  }

  static std::optional<T> take(State& state, Claim& claim) {
    std::optional<T> item;
    if (claim.is_granted()) {
      item.emplace(std::move(static_cast<Item&>(state.front()).value));
      state.pop(claim);
    }
    return item;
  }

  static Step<> send_to(detail::Shared<State> state, T item) {
    Claim claim(state->room);
    co_await claim;
    if (!put(*state, claim, std::move(item))) {
      State::refuse_send();
    }
  }

  static Step<std::optional<T>> receive_from(detail::Shared<State> state) {
    Claim claim(state->stock);
    co_await claim;
    co_return take(*state, claim);
  }

  detail::Shared<State> state_;
};

}  // namespace gyre
