// The master's reports of stalls and crashes, from what a worker has left in its Vitals.
#pragma once

#include <gyre/core/scope.hpp>
#include <gyre/core/semaphore.hpp>

#include "node/child.hpp"
#include "node/run_folder.hpp"

namespace gyre::node {

class IncidentLog {
 public:
  static constexpr std::string_view stall_message = "a worker's loop is stalled";

  IncidentLog(Loop& loop, const RunFolder& folder) : folder_(folder), reporting_(loop) {}

  /// `incident` is null if the worker has not said where it is.
  void report_stall(const Child& child, const Incident* incident, Duration so_far);
  /// For a process that has ended. It does nothing unless that has crashed.
  void report_crash(const Child& child);

  bool is_idle() const { return reporting_.size() == 0; }

 private:
  struct Report;

  Report read(const Child& child, const Incident* incident) const;
  void keep_modules(Report& report, pid_t worker) const;
  Step<> write(Report report);

  const RunFolder& folder_;
  Mutex one_at_a_time_;
  Scope reporting_;
};

}  // namespace gyre::node
