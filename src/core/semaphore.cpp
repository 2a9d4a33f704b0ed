#include <gyre/core/permits.hpp>
#include <gyre/core/semaphore.hpp>

namespace gyre {

using detail::Permits;
using detail::Shared;

struct Semaphore::State final : detail::Counted {
  explicit State(std::size_t count) : permits(count) {}

  static Step<Permit> acquire(Shared<State> state) {
    Permits::Claim claim(state->permits);
    co_await claim;
    if (!claim.is_granted()) {
      throw Error(Code::unavailable, "the Semaphore or Mutex was destroyed");
    }
    co_return state->redeem(claim);
  }

  Permit redeem(Permits::Claim& claim) {
    claim.spend();
    Permit permit;
    permit.state_ = Shared(this);
    return permit;
  }

  Permits permits;
};

void Semaphore::Permit::release() noexcept {
  if (const Shared<State> state = std::exchange(state_, {})) {
    state->permits.add();
  }
}

Semaphore::Semaphore(std::size_t permits) : state_(new State(permits)) {}

Semaphore::~Semaphore() {
  state_->permits.close();
}

Step<Semaphore::Permit> Semaphore::acquire() {
  return State::acquire(state_);
}

std::optional<Semaphore::Permit> Semaphore::try_acquire() {
  Permits::Claim claim(state_->permits);
  if (!claim.is_granted()) {
    return std::nullopt;
  }
  return state_->redeem(claim);
}

std::size_t Semaphore::available() const {
  return state_->permits.available();
}

}  // namespace gyre
