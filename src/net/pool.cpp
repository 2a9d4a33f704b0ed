#include <fmt/core.h>

#include <deque>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/net/pool.hpp>

#include "observe/registry.hpp"

namespace gyre::net {

namespace {

constexpr metrics::Definition pool_places{
    metrics::Kind::gauge,
    "gyre_pool_places",
    "A pool's connections, and the callers that wait for one.",
    {"pool", "state"}};

}  // namespace

class AnyPool::State final : private Timer {
 public:
  struct Idle {
    Erased connection;
    TimePoint opened_at;
    TimePoint expiry;
  };

  State(const PoolOptions& chosen, bool (*is_reusable)(void*))
      : options(chosen), places(chosen.max_size), is_reusable_(is_reusable) {
    if (chosen.max_size == 0) {
      throw Error(Code::internal, "a pool's max_size must be at least 1");
    }
  }

  ~State() override { show({}); }

  void attach(Loop& its_loop) {
    if (std::exchange(loop, &its_loop) == nullptr) {
      registry_ = loop->service<metrics::Registry>().shared_from_this();
      std::ranges::transform(std::array{"busy", "idle", "waiting"}, gauges_.begin(),
                             [&](const char* state) {
                               return metrics::series(*loop, pool_places, {options.name, state});
                             });
    }
  }

  std::size_t in_use() const { return options.max_size + excess - places.available(); }
  void measure() { show({in_use(), idle.size(), waiting}); }

  Step<> wait_for_place(bool& has_place) {
    ++waiting;
    const auto leave = [](State* state) {
      --state->waiting;
      state->measure();
    };
    const std::unique_ptr<State, decltype(leave)> in_line(this);
    gyre::detail::Permits::Claim claim(places);
    measure();
    co_await claim;
    claim.spend();
    has_place = true;
  }

  // The one that was used last, so that the rest can reach their idle time.
  Idle take_idle() {
    while (!idle.empty()) {
      Idle newest = std::move(idle.back());
      idle.pop_back();
      if (is_fit(newest.connection, newest.opened_at)) {
        return newest;
      }
    }
    return {};
  }

  void put_idle(Erased connection, TimePoint opened_at) {
    if (is_fit(connection, opened_at)) {
      idle.push_back({std::move(connection), opened_at, later(loop->now(), options.max_idle)});
      loop->set_timer(*this, idle.front().expiry);
    }
  }

  void give_back_place() {
    if (excess > 0) {
      --excess;
    } else {
      places.add();
    }
  }

  PoolOptions options;
  gyre::detail::Permits places;
  std::size_t waiting = 0;
  /// Places in use that a smaller `max_size` has no room for.
  std::size_t excess = 0;
  Loop* loop = nullptr;
  std::deque<Idle> idle;

 private:
  void show(const std::array<std::size_t, 3>& counts) {
    for (std::size_t index = 0; registry_ && index < counts.size(); ++index) {
      gauges_[index].add(static_cast<double>(counts[index]) -
                         static_cast<double>(std::exchange(shown_[index], counts[index])));
    }
  }

  bool is_fit(const Erased& connection, TimePoint opened_at) const {
    return loop->now() < later(opened_at, options.max_age) && is_reusable_(connection.get());
  }

  void on_timer() override {
    while (!idle.empty() && idle.front().expiry <= loop->now()) {
      idle.pop_front();
    }
    loop->set_timer(*this, idle.empty() ? never : idle.front().expiry);
    measure();
  }

  bool (*is_reusable_)(void*);
  /// Held, since a pool may outlive its loop.
  std::shared_ptr<metrics::Registry> registry_;
  std::array<metrics::Series, 3> gauges_;
  std::array<std::size_t, 3> shown_{};
};

AnyPool::AnyPool(const PoolOptions& options, bool (*is_reusable)(void*))
    : state_(std::make_unique<State>(options, is_reusable)) {}

AnyPool::AnyPool(AnyPool&& other) noexcept = default;
AnyPool::~AnyPool() = default;

void AnyPool::resize(std::size_t max_size) {
  State& state = *state_;
  for (; state.options.max_size < max_size; ++state.options.max_size) {
    state.give_back_place();
  }
  for (; state.options.max_size > std::max<std::size_t>(max_size, 1); --state.options.max_size) {
    if (state.places.available() > 0) {
      gyre::detail::Permits::Claim(state.places).spend();
    } else {
      ++state.excess;
    }
  }
  while (state.idle.size() > state.places.available()) {
    state.idle.pop_front();
  }
  state.measure();
}

std::size_t AnyPool::in_use() const {
  return state_->in_use();
}

std::size_t AnyPool::idle() const {
  return state_->idle.size();
}

Step<> AnyPool::Lease::acquire() {
  State& state = *pool_.state_;
  state.attach(Context::current().loop());
  if (state.places.available() > 0) {
    co_await state.wait_for_place(has_place_);
  } else if (state.waiting >= state.options.max_waiting) {
    throw Error(Code::overloaded, fmt::format("{} callers are waiting for a pool", state.waiting));
  } else {
    try {
      co_await timeout(state.options.wait_timeout, state.wait_for_place(has_place_));
    } catch (const Error&) {
      if (Context::current().is_cancelled()) {
        throw;
      }
      throw Error(Code::overloaded,
                  fmt::format("none of a pool's {} connections came free within {}",
                              state.options.max_size, to_text(state.options.wait_timeout)));
    }
  }
  State::Idle idle = state.take_idle();
  connection = std::move(idle.connection);
  opened_at_ = idle.opened_at;
  state.measure();
}

void AnyPool::Lease::fill(Erased opened) {
  connection = std::move(opened);
  opened_at_ = pool_.state_->loop->now();
}

AnyPool::Lease::~Lease() {
  if (is_kept_ && pool_.state_->excess == 0) {
    pool_.state_->put_idle(std::move(connection), opened_at_);
  }
  connection = {};
  if (has_place_) {
    pool_.state_->give_back_place();
    pool_.state_->measure();
  }
}

}  // namespace gyre::net
