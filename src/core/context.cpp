#include <memory>

#include <gyre/core/context.hpp>
#include <gyre/core/loop.hpp>

#include "core/presence.hpp"
#include "core/trail.hpp"

namespace gyre {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Context* present = nullptr;
// What the Step that has just suspended wants to be run.
[[gnu::tls_model("initial-exec")]] constinit thread_local Frame* entered = nullptr;
// Of the context that is being told of its end.
constinit thread_local Trails* ended_trails = nullptr;

}  // namespace

void Frame::enter(Frame& caller) noexcept {
  Context& context = *present;
  parent = &caller;
  Frame* next = this;
  if (context.is_cancelled() && !starts_when_cancelled) [[unlikely]] {
    error = std::make_exception_ptr(context.cancellation_error());
    next = &caller;
  }
  if (context.loop_.over_budget() && !starts_at_once) [[unlikely]] {
    context.resume_next_turn(*next);
  } else {
    entered = next;
  }
}

void Frame::unhandled_exception(std::source_location step) noexcept {
  error = std::current_exception();
  if (present->trails().find(error) == nullptr) {
    present->trails().of(error).thrown_in = step;
  }
}

void Frame::rethrow() const {
  if (parent != nullptr) {
    present->trails().of(error).pass(parent->waits_at);
  }
  std::rethrow_exception(error);
}

void Frame::fail_without_result() {
  throw Error(Code::internal, "a Step that gives a value has ended without co_return");
}

const Trail* find_trail(const std::exception_ptr& exception) {
  for (Trails* trails : {ended_trails, present != nullptr ? present->trails_ : nullptr}) {
    if (const Trail* trail = trails != nullptr ? trails->find(exception) : nullptr) {
      return trail;
    }
  }
  return nullptr;
}

Pin pin_running_code() {
  return Pin(present != nullptr ? present->inherited().code : nullptr);
}

Context::~Context() {
  if (wait_ != nullptr) {
    wait_->detach();
  }
  release_dependants();
  delete trails_;
}

void Context::release_dependants() {
  for (Dependant& dependant : dependants_) {
    dependant.on_outliving();
  }
}

Trails& Context::trails() {
  trails_ = trails_ != nullptr ? trails_ : new Trails;
  return *trails_;
}

bool Context::is_joining() const {
  return wait_ != nullptr && wait_->kind_ == Wait::until_woken;
}

Context* Context::running() {
  return present;
}

Context& Context::current() {
  if (present == nullptr) {
    throw Error(Code::internal, "this needs a running Step: call it from one");
  }
  return *present;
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
  inherited_.deadline = never;
}

void Context::resume_next_turn(Frame& frame) {
  innermost_ = &frame;
  loop_.post_next_turn(*this);
}

void Context::on_turn() {
  if (innermost_ == nullptr && is_cancelled() && !root_->starts_when_cancelled) {
    root_->error = std::make_exception_ptr(cancellation_error());
  } else {
    const Presence presence(inherited_.activity);
    Context* outer = std::exchange(present, this);
    // Steps do not resume one another, since GCC makes that a tail call only in optimised code.
    for (Frame* frame = innermost_ != nullptr ? innermost_ : root_; frame != nullptr;) {
      frame->coroutine.resume();
      frame = frame->coroutine.done() ? frame->parent : std::exchange(entered, nullptr);
    }
    present = outer;
    if (!root_->coroutine.done()) {
      return;
    }
  }
  innermost_ = nullptr;
  cancel_timer();
  release_dependants();
  if (trails_ == nullptr) [[likely]] {
    on_finished();
  } else {
    finish_with_trail();
  }
}

// The trails go with the work, since their exceptions may hold a module's code.
void Context::finish_with_trail() {
  const std::unique_ptr<Trails> trails(std::exchange(trails_, nullptr));
  const auto restore = [outer = ended_trails](Trails*) { ended_trails = outer; };
  const std::unique_ptr<Trails, decltype(restore)> shown(ended_trails = trails.get(), restore);
  on_finished();
}

bool Wait::suspend(Frame& waiter) noexcept {
  if (kind_ == cancellable && present->is_cancelled()) {
    return false;
  }
  context_ = present;
  context_->wait_ = this;
  context_->innermost_ = &waiter;
  context_->sleeper_.since = context_->loop_.now();
  context_->loop_.sleepers().push_back(context_->sleeper_);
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
    throw present->cancellation_error();
  }
}

void Wait::detach() noexcept {
  if (context_ != nullptr) {
    context_->sleeper_.unlink();
    std::exchange(context_, nullptr)->wait_ = nullptr;
  }
}

Step<> yield() {
  struct NextTurn : std::suspend_always {
    void await_suspend(std::coroutine_handle<Step<>::promise_type> self) const noexcept {
      present->resume_next_turn(self.promise());
    }
  };
  co_await NextTurn{};
  if (present->is_cancelled()) {
    throw present->cancellation_error();
  }
}

Step<> sleep(Duration span) {
  Wait wait;
  MemberTimer<Wait, &Wait::wake> timer(wait);
  Loop& loop = present->loop();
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
