// Finds a worker whose turn has run for too long, and has it say where it is, while it still is.
#pragma once

#include <list>
#include <map>

#include "node/incident_log.hpp"
#include "node/node_settings.hpp"
#include "observe/registry.hpp"

namespace gyre::node {

class StallWatch : private Timer {
 public:
  /// The arguments outlive it, and it follows their changes.
  StallWatch(Loop& loop, const NodeSettings& settings, std::list<Child>& children,
             IncidentLog& incidents);

 private:
  struct Watched {
    /// The `busy_since` of the last turn that has stalled.
    std::int64_t turn = 0;
    /// Until when its answer is awaited, if it is.
    std::optional<TimePoint> asked_until;
    TimePoint next_report;
  };

  void on_timer() override;
  /// Gives when to look again.
  TimePoint look_at(const Child& child, Watched& watched);

  Loop& loop_;
  const NodeSettings& settings_;
  std::list<Child>& children_;
  IncidentLog& incidents_;
  metrics::Series stalls_;
  std::map<WorkerId, Watched> watched_;
};

}  // namespace gyre::node
