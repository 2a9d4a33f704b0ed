// A Context is one line of Steps, each awaiting the next, with what they share: the loop, the
// deadline, the cancellation and the trace. It waits for one thing at a time; work that runs side
// by side gets child contexts from a Scope.
#pragma once

#include <cstdint>
#include <string_view>

#include <gyre/core/activity.hpp>
#include <gyre/core/error.hpp>
#include <gyre/core/pin.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/task.hpp>
#include <gyre/core/timer.hpp>

namespace gyre {

class Context;
class Loop;
class Wait;
struct Trail;
class Trails;

/// What a child context takes over from its parent.
struct Inheritance {
  TimePoint deadline = never;
  Activity activity;
  /// The Sessions that are kept busy until this work ends. It outlives the context.
  std::string_view call_chain;
  /// What to pin, to keep the module whose code this is loaded.
  detail::Counted* code = nullptr;
};

/// Something that is cancelled along with a context.
class Dependant : public Link<Dependant> {
 public:
  virtual ~Dependant() = default;
  virtual void cancel(Code reason) = 0;
  /// The context's work has ended before it has, and with that what its Inheritance views.
  virtual void on_outliving() {}
};

/// A context's place among those of its loop that are waiting.
struct Sleeper : Link<Sleeper> {
  explicit Sleeper(Context& its_context) : context(its_context) {}

  Context& context;
  TimePoint since;
};

class Context : private Task, private Timer {
 public:
  explicit Context(Loop& loop) : loop_(loop) {}
  ~Context() override;

  /// The context of the running Step. Throws if no Step is running.
  static Context& current();
  /// Null if none is.
  static Context* running();

  Loop& loop() const { return loop_; }
  Inheritance& inherited() { return inherited_; }
  TimePoint deadline() const { return inherited_.deadline; }

  /// Replaces the deadline, at which the context is cancelled with `deadline_exceeded`.
  void set_deadline(TimePoint deadline);

  /// Interrupts the present wait, and fails every later one. It never resumes a Step by itself,
  /// so it is safe to call anywhere. The first reason stands.
  void cancel(Code reason);
  Code cancellation() const { return cancellation_; }
  bool is_cancelled() const { return cancellation_ != Code::ok; }

  /// What a wait throws once the context is cancelled.
  Error cancellation_error() const;

  void add_dependant(Dependant& dependant);

  /// Where the context is suspended. Its parents are the rest of the async stack.
  const Frame* innermost_frame() const { return innermost_; }
  bool is_waiting() const { return wait_ != nullptr; }
  /// Whether it waits for something that a cancellation has to end first, such as its children.
  bool is_joining() const;
  /// The one whose Scope it runs in, if that is still there.
  virtual Context* parent() const { return nullptr; }

  /// What it has called, and has yet to hear from.
  const Subject* awaited = nullptr;

 protected:
  /// Runs `root`, which the caller keeps alive, from the loop's ready queue.
  void start(Frame& root);
  /// Runs `root` at once, as far as its first wait.
  void start_now(Frame& root);
  /// Makes a context that has finished fit to start again, for the same activity.
  void reset();

  /// The root has its result or its error. May destroy the context.
  virtual void on_finished() = 0;

 private:
  friend class Wait;
  friend struct Frame;
  friend class Scope;
  friend const Trail* find_trail(const std::exception_ptr& exception);
  friend Step<> yield();

  void on_turn() final;
  void on_timer() final;
  void resume_next_turn(Frame& frame);
  void finish_with_trail();
  Trails& trails();
  void release_dependants();

  Loop& loop_;
  Frame* root_ = nullptr;
  Frame* innermost_ = nullptr;
  Wait* wait_ = nullptr;
  Code cancellation_ = Code::ok;
  Inheritance inherited_;
  List<Dependant> dependants_;
  Sleeper sleeper_{*this};
  Trails* trails_ = nullptr;  // Owned.
};

/// The one way to suspend: `co_await wait` returns after `wake`, or throws on cancellation.
/// A wake that comes before the Step resumes beats the cancellation, so no result is lost.
class Wait {
 public:
  enum Kind { cancellable, until_woken };

  explicit Wait(Kind kind = cancellable) : kind_(kind) {}
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait() { detach(); }

  /// The Step resumes from the ready queue, never from inside this call.
  void wake();

  bool await_ready() const noexcept { return is_woken_; }
  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> waiter,
                     std::source_location place = std::source_location::current()) noexcept {
    waiter.promise().waits_at = place;
    return suspend(waiter.promise());
  }
  void await_resume();

 private:
  friend class Context;

  bool suspend(Frame& waiter) noexcept;
  void detach() noexcept;

  Context* context_ = nullptr;
  Kind kind_;
  bool is_woken_ = false;
};

/// Lets the loop look for I/O, and everything else that is ready run. Throws on cancellation.
Step<> yield();

/// Waits for at least `span`. Throws at once on cancellation.
Step<> sleep(Duration span);

namespace detail {
void run_to_end(Loop& loop, Frame& root);
}

/// Turns the loop until the Step ends, and returns its result. For `main`, not for a Step.
template <class T>
T run(Loop& loop, Step<T> step) {
  detail::run_to_end(loop, step.frame());
  return step.take_result();
}

}  // namespace gyre
