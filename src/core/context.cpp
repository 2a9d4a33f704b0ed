#include <gyre/core/context.hpp>
#include <gyre/core/loop.hpp>

namespace gyre {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Context* running = nullptr;

}  // namespace

std::coroutine_handle<> Frame::enter(Frame& caller) noexcept {
  Context& context = *running;
  parent = &caller;
  Frame* next = this;
  if (context.is_cancelled() && !starts_when_cancelled) [[unlikely]] {
    error = std::make_exception_ptr(context.cancellation_error());
    next = &caller;
  }
  if (context.loop_.over_budget() && !starts_at_once) [[unlikely]] {
    context.resume_next_turn(*next);
    return std::noop_coroutine();
  }
  return next->coroutine;
}

Pin pin_running_code() {
  return Pin(running != nullptr ? running->inherited().code : nullptr);
}

Context::~Context() {
  if (wait_ != nullptr) {
    wait_->detach();
  }
}

Context& Context::current() {
  if (running == nullptr) {
    throw Error(Code::internal, "this needs a running Step: call it from one");
  }
  return *running;
}

void Context::set_deadline(TimePoint deadline) {
  inherited_.deadline = deadline;
  loop_.set_timer(*this, deadline);
}

void Context::on_timer() {
  cancel(Code::deadline_exceeded);
}

void Context::cancel(Code reason) {
  if (is_cancelled()) {
    return;
  }
  cancellation_ = reason;
  for (Dependant& dependant : dependants_) {
    dependant.cancel(reason);
  }
  if (wait_ != nullptr && wait_->kind_ == Wait::cancellable) {
    loop_.post(*this);
  }
}

Error Context::cancellation_error() const {
  const bool is_late = cancellation_ == Code::deadline_exceeded;
  return {cancellation_, is_late ? "the deadline has passed" : "the work was cancelled"};
}

void Context::add_dependant(Dependant& dependant) {
  dependants_.push_back(dependant);
  if (is_cancelled()) {
    dependant.cancel(cancellation_);
  }
}

void Context::start(Frame& root) {
  root_ = &root;
  loop_.post(*this);
}

void Context::start_now(Frame& root) {
  root_ = &root;
  on_turn();
}

void Context::reset() {
  cancellation_ = Code::ok;
  inherited_ = {};
}

void Context::resume_next_turn(Frame& frame) {
  innermost_ = &frame;
  loop_.post_next_turn(*this);
}

void Context::on_turn() {
  if (innermost_ == nullptr && is_cancelled() && !root_->starts_when_cancelled) {
    root_->error = std::make_exception_ptr(cancellation_error());
  } else {
    Context* outer = std::exchange(running, this);
    (innermost_ != nullptr ? innermost_ : root_)->coroutine.resume();
    running = outer;
    if (!root_->coroutine.done()) {
      return;
    }
  }
  innermost_ = nullptr;
  cancel_timer();
  on_finished();
}

bool Wait::suspend(Frame& waiter) noexcept {
  if (kind_ == cancellable && running->is_cancelled()) {
    return false;
  }
  context_ = running;
  context_->wait_ = this;
  context_->innermost_ = &waiter;
  return true;
}

void Wait::wake() {
  is_woken_ = true;
  if (context_ != nullptr) {
    context_->loop_.post(*context_);
  }
}

void Wait::await_resume() {
  detach();
  if (!is_woken_) {
    throw running->cancellation_error();
  }
}

void Wait::detach() noexcept {
  if (context_ != nullptr) {
    std::exchange(context_, nullptr)->wait_ = nullptr;
  }
}

Step<> yield() {
  struct NextTurn : std::suspend_always {
    void await_suspend(std::coroutine_handle<Step<>::promise_type> self) const noexcept {
      running->resume_next_turn(self.promise());
    }
  };
  co_await NextTurn{};
  if (running->is_cancelled()) {
    throw running->cancellation_error();
  }
}

Step<> sleep(Duration span) {
  Wait wait;
  MemberTimer<Wait, &Wait::wake> timer(wait);
  Loop& loop = running->loop();
  loop.set_timer(timer, later(loop.read_clock(), span));
  co_await wait;
}

void detail::run_to_end(Loop& loop, Frame& root) {
  struct Main final : Context {
    Main(Loop& loop, Frame& root) : Context(loop) { start(root); }
    void on_finished() override { has_finished = true; }

    bool has_finished = false;
  };
  Main main(loop, root);
  while (!main.has_finished) {
    loop.turn();
  }
}

}  // namespace gyre
