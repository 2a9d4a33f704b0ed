#include <atomic>

#include <gyre/core/loop.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/core/promise.hpp>

namespace gyre::detail {

PromiseState::PromiseState(Loop& loop) : loop_(loop.handle()) {}

bool PromiseState::claim() {
  return !std::atomic_ref(is_claimed_).exchange(true);
}

void PromiseState::publish(std::exception_ptr error) {
  error_ = std::move(error);
  loop_.post_completion([state = Shared(this)] {
    state->stage_ = Stage::arrived;
    state->waiters_.wake_all();
  });
}

bool PromiseState::fail(std::exception_ptr error) {
  if (!claim()) {
    return false;
  }
  publish(std::move(error));
  return true;
}

Step<> PromiseState::wait() {
  if (stage_ == Stage::pending) {
    co_await WaitQueue::Place(waiters_);
    throw_if_cancelled();
  }
  if (std::exchange(stage_, Stage::taken) == Stage::taken) {
    throw Error(Code::internal, "a Promise gives its result once, and it has been taken");
  }
  if (error_) {
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

Pledge::~Pledge() {
  if (state->claim()) {
    state->publish(std::make_exception_ptr(
        Error(Code::internal, "every Completer of a Promise was dropped without being used")));
  }
}

}  // namespace gyre::detail
