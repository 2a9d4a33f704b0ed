#include <gyre/core/interval.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/permits.hpp>
#include <gyre/core/wait_queue.hpp>

namespace gyre {

using detail::Permits;

// Only the first in line watches the clock, and a tick is used up only as that waiter returns.
class Interval::State final : public detail::Counted {
 public:
  explicit State(Duration period) : period_(period), due_(later(Clock::now(), period)) {}

  static Step<TimePoint> tick(detail::Shared<State> state) {
    Permits::Claim first_in_line(state->line_);
    co_await first_in_line;
    Loop& loop = Context::current().loop();
    if (first_in_line.is_granted()) {
      WaitQueue::Place place(state->sleeper_);
      MemberTimer<Wait, &Wait::wake> timer(place);
      loop.set_timer(timer, state->due_);
      co_await place;
    }
    detail::throw_if_cancelled();
    if (!first_in_line.is_granted()) {
      throw Error(Code::unavailable, "the Interval was destroyed");
    }
    co_return state->advance(loop.read_clock());
  }

  void close() {
    line_.close();
    sleeper_.wake_all();
  }

 private:
  TimePoint advance(TimePoint now) {
    const TimePoint latest = now - ((now - due_) % period_);
    due_ = later(latest, period_);
    return latest;
  }

  Duration period_;
  TimePoint due_;
  Permits line_{1};
  WaitQueue sleeper_;
};

Interval::Interval(Duration period) : state_(new State(period)) {
  if (period <= Duration::zero()) {
    throw Error(Code::internal, "give an Interval a period of at least 1ms");
  }
}

Interval::~Interval() {
  state_->close();
}

Step<TimePoint> Interval::tick() {
  return State::tick(state_);
}

}  // namespace gyre
