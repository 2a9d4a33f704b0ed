#include <sys/socket.h>

#include <cerrno>

#include <gyre/core/acceptor.hpp>
#include <gyre/core/loop.hpp>

#include "core/backend.hpp"

namespace gyre {
namespace {

constexpr Duration rest_after_failure{20};

}  // namespace

Acceptor::Acceptor(Loop& loop, Descriptor listener, Handlers handlers)
    : IoHandle(loop, std::move(listener)), handlers_(std::move(handlers)) {}

void Acceptor::resume() {
  if (state_ == State::paused) {
    state_ = State::accepting;
    loop().backend().take(*this, Backend::Intake::connections);
  }
}

void Acceptor::pause() {
  if (state_ == State::accepting) {
    state_ = State::paused;
    cancel_timer();
    loop().backend().take(*this, Backend::Intake::nothing);
  }
}

bool Acceptor::is_at_rest() {
  return state_ != State::accepting && !loop().backend().is_taking(*this);
}

// A turn passes first, in which accepts that are under way complete.
void Acceptor::finish(std::function<void()> then) {
  if (state_ != State::finishing) {
    pause();
    state_ = State::finishing;
    on_finished_ = std::move(then);
    loop().post_next_turn(*this);
  }
}

void Acceptor::on_turn() {
  // Bounded, because clients may arrive as fast as they are taken.
  for (int left = SOMAXCONN; left > 0; --left) {
    Descriptor socket(accept4(descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) {
      break;
    }
    handlers_.on_connection(std::move(socket));
  }
  close_descriptor();
  on_finished_();
}

void Acceptor::on_accepted(int result) {
  if (result >= 0) {
    is_failing_ = false;
    handlers_.on_connection(Descriptor(result));
    return;
  }
  if (state_ != State::accepting) {
    return;
  }
  // That one client gave up while it waited; the next is not affected.
  if (result == -ECONNABORTED) {
    on_timer();
    return;
  }
  loop().set_timer(*this, rest_after_failure);
  if (!std::exchange(is_failing_, true) && handlers_.on_failure) {
    handlers_.on_failure(-result);
  }
}

void Acceptor::on_timer() {
  loop().backend().take(*this, Backend::Intake::connections);
}

}  // namespace gyre
