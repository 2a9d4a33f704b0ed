#include <gyre/core/permits.hpp>

namespace gyre::detail {

void throw_if_cancelled() {
  if (const Context& context = Context::current(); context.is_cancelled()) {
    throw context.cancellation_error();
  }
}

Permits::Claim::Claim(Permits& permits) : permits_(permits) {
  if (permits.is_closed_) {
    wake();
  } else if (permits.available_ > 0) {
    --permits.available_;
    holds_permit_ = true;
    wake();
  } else {
    permits.line_.push_back(*this);
  }
}

Permits::Claim::~Claim() {
  if (holds_permit_) {
    permits_.add();
  }
}

void Permits::Claim::await_resume() {
  Wait::await_resume();
  throw_if_cancelled();
}

void Permits::add() {
  if (Claim* next = line_.pop_front()) {
    next->holds_permit_ = true;
    next->wake();
  } else {
    ++available_;
  }
}

void Permits::close() {
  is_closed_ = true;
  while (Claim* claim = line_.pop_front()) {
    claim->wake();
  }
}

}  // namespace gyre::detail
