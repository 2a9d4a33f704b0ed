// The stages by which a worker process ends, each under a deadline.
#pragma once

#include "node/barrier.hpp"
#include "node/channel.hpp"
#include "node/worker.hpp"

namespace gyre::node {

class WindDown : private Timer {
 public:
  WindDown(Loop& loop, Worker& worker, const Channel& channel, Barrier drained, Barrier closed)
      : loop_(loop),
        worker_(worker),
        channel_(channel),
        drained_(std::move(drained)),
        closed_(std::move(closed)) {}

  /// The whole node is stopping. Both stop the loop in the end.
  void stop();
  /// This worker alone is, and its slots have moved.
  void retire();

 private:
  enum class Stage {
    serving,
    retiring,
    draining,
    awaiting_drained,
    closing_sessions,
    awaiting_closed
  };

  void begin(Stage stage, Duration limit);
  void cut_off_what_is_left();
  void end();
  void on_timer() override;

  Loop& loop_;
  Worker& worker_;
  const Channel& channel_;
  Barrier drained_;
  Barrier closed_;
  Stage stage_ = Stage::serving;
  TimePoint deadline_ = never;
};

}  // namespace gyre::node
