#include <algorithm>
#include <memory>

#include <gyre/core/scope.hpp>

#include "core/trail.hpp"

namespace gyre {
namespace {

bool comes_of_cancelling(const std::exception_ptr& error) {
  const Code code = to_error(error).code();
  return code == Code::cancelled || code == Code::outcome_unknown;
}

}  // namespace

class Scope::Child final : public Context, public Link<Child>, public pool::Allocated {
 public:
  Child(Scope& scope, Frame& frame, Step<> owned)
      : Context(scope.loop_), scope_(scope), frame_(frame), owned_(std::move(owned)) {}

  /// If it starts at once, it may have ended and gone when this returns.
  void begin(bool is_at_once) { is_at_once ? start_now(frame_) : start(frame_); }

  Context* parent() const override { return scope_.parent_; }

 private:
  void on_finished() override { scope_.on_child_finished(*this, frame_); }

  Scope& scope_;
  Frame& frame_;
  Step<> owned_;
};

Scope::Scope() : loop_(Context::current().loop()), parent_(&Context::current()) {
  parent_->add_dependant(*this);
}

Scope::~Scope() {
  destroy_all();
}

void Scope::destroy_all() {
  size_ = 0;
  while (Child* child = children_.pop_front()) {
    delete child;
  }
}

void Scope::adopt(Step<> step, TimePoint deadline) {
  if (first_error_) {
    rethrow_first_error();
  }
  Frame& frame = step.frame();
  launch(frame, std::move(step), deadline);
}

void Scope::borrow(Frame& frame, TimePoint deadline) {
  launch(frame, {}, deadline);
}

void Scope::launch(Frame& frame, Step<> owned, TimePoint deadline) {
  auto* child = new Child(*this, frame, std::move(owned));
  children_.push_back(*child);
  ++size_;
  if (parent_ != nullptr) {
    child->inherited() = parent_->inherited();
  }
  // It has its own timer even under a sooner deadline, which a parent that streams may put off.
  const TimePoint soonest = std::min(deadline, child->deadline());
  child->set_deadline(deadline);
  child->inherited().deadline = soonest;
  if (cancellation_ != Code::ok) {
    child->cancel(cancellation_);
  }
  child->begin(frame.starts_at_once);
}

void Scope::cancel() {
  was_cancelled_by_owner_ = true;
  cancel(Code::cancelled);
}

void Scope::cancel_present() {
  const Code before = cancellation_;
  cancel();
  cancellation_ = before;
}

void Scope::cancel(Code reason) {
  if (cancellation_ != Code::ok) {
    return;
  }
  cancellation_ = reason;
  for (Child& child : children_) {
    child.cancel(reason);
  }
}

void Scope::on_outliving() {
  parent_ = nullptr;
  for (Child& child : children_) {
    Inheritance& inherited = child.inherited();
    inherited.call_chain = inherited.activity.trace.state = {};
    inherited.activity.session = nullptr;
    child.release_dependants();
  }
}

void Scope::on_child_finished(Child& child, Frame& frame) {
  if (!frame.error) {
    if (wants_first_success_ && first_success_ == nullptr) {
      first_success_ = &frame;
      cancel(Code::cancelled);
    }
  } else if (!first_error_ && !(was_cancelled_by_owner_ && comes_of_cancelling(frame.error))) {
    first_error_ = frame.error;
    if (const Trail* trail = find_trail(first_error_)) {
      first_trail_ = Erased(new Trail(*trail));
    }
    if (!wants_first_success_) {
      cancel(Code::cancelled);
    }
  }
  delete &child;
  if (--size_ == 0 && joiner_ != nullptr) {
    joiner_->wake();
  }
}

void Scope::rethrow_first_error() const {
  if (Context* context = Context::running(); context != nullptr && first_trail_) {
    context->trails().of(first_error_) = *static_cast<const Trail*>(first_trail_.get());
  }
  std::rethrow_exception(first_error_);
}

Step<> Scope::join() {
  Step<> step = wait_for_children();
  step.frame().starts_when_cancelled = true;
  return step;
}

Step<> Scope::wait_for_children() {
  // A scope that was made outside any Step answers to its joiner from now on.
  if (parent_ == nullptr) {
    Context::current().add_dependant(*this);
  }
  while (size_ > 0) {
    Wait all_ended(Wait::until_woken);
    const auto forget = [](Scope* scope) { scope->joiner_ = nullptr; };
    const std::unique_ptr<Scope, decltype(forget)> joining(this);
    joiner_ = &all_ended;
    co_await all_ended;
  }
  if (first_error_ && first_success_ == nullptr) {
    rethrow_first_error();
  }
}

Step<Frame*> Scope::join_first() {
  wants_first_success_ = true;
  co_await join();
  co_return first_success_;
}

}  // namespace gyre
