// A worker process's side of its Vitals. A process has one.
#pragma once

#include <gyre/core/loop.hpp>

#include "node/vitals.hpp"
#include "observe/registry.hpp"

namespace gyre::node {

class FlightRecorder final : private TurnWatcher {
 public:
  /// Comes before anything else uses the loop. It takes over the signals of a crash.
  FlightRecorder(Loop& loop, const Descriptor& vitals);
  ~FlightRecorder() override;

 private:
  void on_turn_began(TimePoint now) override;
  void on_turn_ended(TimePoint now) override;

  Loop& loop_;
  BlackBox& box_;
  metrics::Series lag_;
  TimePoint began_;
};

}  // namespace gyre::node
