// Says when to refuse a request at once because it has already waited too long.
//
// Requests wait in the kernel and in the loop's queues, where they bear no time. So a probe is sent
// through the same queues, and whatever is handled while it is still out has waited at least as
// long. Nothing is shed until probes have been late for a whole second, so one stall or burst costs
// nothing. From then on, each round of the queue is served for `limit` and the rest of it is shed.
#pragma once

#include <gyre/core/loop.hpp>
#include <gyre/core/watch.hpp>

namespace gyre::net {

class QueueGauge : private Task {
 public:
  QueueGauge(Loop& loop, Duration limit);

  void set_limit(Duration limit) { limit_ = limit; }

  /// Ask as each request is about to be served.
  bool should_shed() { return loop_.now() >= next_look_ && look(); }

 private:
  bool look();
  void launch();
  void on_turn() override;

  Loop& loop_;
  Duration limit_;
  Watch probe_;
  TimePoint next_look_;
  TimePoint launched_at_ = never;
  TimePoint late_since_ = never;
  unsigned late_in_a_row_ = 0;
  TimePoint sheds_until_;
};

}  // namespace gyre::net
