// What the master knows of its workers' doings: their metrics, those of the ended ones too, their
// hot keys, their warnings and errors, and their stalls and crashes.
#pragma once

#include "node/overview.hpp"
#include "node/release.hpp"
#include "node/stall_watch.hpp"
#include "observe/totals.hpp"

namespace gyre::node {

class Monitor {
 public:
  /// The references outlive it, and it follows their changes.
  Monitor(Loop& loop, const RunFolder& folder, const Release& release, std::list<Child>& children,
          metrics::Totals retired);

  void take(const Child& child, News news);
  /// Its process has ended, and it still has its Vitals.
  void on_gone(const Child& child);

  /// Added up off the loop.
  Step<metrics::Totals> totals();
  /// What a master that takes this one's place starts with.
  metrics::Totals legacy() const;

  /// It takes a moment, unless there was one a few seconds ago.
  Step<Overview> overview(std::function<Status()> status);
  Step<std::vector<Inspection>> inspect();

  /// Waits for the reports that are being written, for a few seconds at most.
  Step<> finish();

 private:
  struct Sample {
    TimePoint time;
    metrics::Totals totals;
    std::map<pid_t, std::int64_t> busy_nanoseconds;
  };

  Step<Sample> take_sample();
  void keep(std::vector<log::Remark> remarks);
  void keep_own_remarks();
  std::vector<HotKey> hot_keys();
  Step<> poll_until(Duration limit, std::function<bool()> condition);

  Loop& loop_;
  const RunFolder& folder_;
  const Release& release_;
  std::list<Child>& children_;
  metrics::Totals retired_;
  IncidentLog incidents_;
  StallWatch stall_watch_;
  std::map<WorkerId, std::pair<TimePoint, std::vector<HotKey>>> hot_keys_;
  std::vector<log::Remark> errors_;
  std::vector<log::Remark> stalls_;
  MemberTimer<Monitor, &Monitor::keep_own_remarks> remark_timer_{*this};
  Mutex one_overview_;
  Mutex one_inspection_;
  std::optional<Sample> earlier_;
  std::optional<Sample> later_;
};

}  // namespace gyre::node
