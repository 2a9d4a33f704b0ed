// What is seen of a Cmd's run from outside, whatever its protocol: its trace, its time, its
// failure.
#pragma once

#include <gyre/app/cmd.hpp>
#include <gyre/core/error.hpp>
#include <gyre/core/loop.hpp>

#include "observe/recorder.hpp"

namespace gyre {

/// A worker has one for each route, which outlasts the versions.
struct CmdMeter {
  CmdMeter(Loop& its_loop, const Cmd& cmd);

  static CmdMeter& of(const Cmd& cmd) { return cmd.meter != nullptr ? *cmd.meter : attach(cmd); }

  Loop& loop;
  trace::Recorder& recorder;
  std::string protocol;
  std::string route;
  metrics::Series seconds;
  /// Whether its latest runs were so short that reading the clock for each would slow them.
  bool is_quick = false;

 private:
  static CmdMeter& attach(const Cmd& cmd);
};

/// It may be used for one run after another.
class CmdRun {
 public:
  /// The activity outlives it.
  explicit CmdRun(Activity& activity) : activity_(activity) {}
  CmdRun(const CmdRun&) = delete;
  CmdRun& operator=(const CmdRun&) = delete;
  ~CmdRun() { end(); }

  /// Its time counts from the loop's last look at the clock. `parent` may be null.
  void begin(const Cmd& cmd, const TraceContext* parent = nullptr) {
    CmdMeter& meter = CmdMeter::of(cmd);
    if (untimed_ == 0 || &meter != meter_) {
      read_clock();
      start_ = meter.loop.now();
    }
    meter_ = &meter;
    is_running_ = true;
    activity_.cmd = meter.route;
    if (parent == nullptr) [[likely]] {
      meter.recorder.begin(activity_);
    } else {
      meter.recorder.follow(activity_, *parent);
    }
    if (activity_.recorder != nullptr) [[unlikely]] {
      begin_span();
    }
  }

  void end() {
    leave();
    read_clock();
  }

  /// For a run that another follows at once. Quick ones then share a look at the clock.
  void end_before_next() {
    leave();
    if (untimed_ > 0 && (!meter_->is_quick || untimed_ == most_untimed)) {
      read_clock();
    }
  }

  /// Counts a failure, by the name of its code.
  void count_failure(std::string_view code, bool is_own_fault);
  void count_failure(const Error& error) {
    count_failure(name_of(error.code()), !is_client_fault(error.code()));
  }

  /// For an error that is the service's own, and that its client is not shown.
  void log_failure(const Error& error, std::string_view request_id = {}) const;

  trace::Span& span() { return span_; }
  Activity& activity() const { return activity_; }

 private:
  static constexpr unsigned most_untimed = 16;

  void leave() {
    if (std::exchange(is_running_, false)) {
      span_.end();
      activity_.trace.id_high = activity_.trace.id_low = 0;
      ++untimed_;
    }
  }

  void read_clock() {
    if (untimed_ > 0) {
      count_untimed();
    }
  }

  void count_untimed();
  void begin_span();

  Activity& activity_;
  CmdMeter* meter_ = nullptr;
  TimePoint start_;
  unsigned untimed_ = 0;
  bool is_running_ = false;
  trace::Span span_;
};

}  // namespace gyre
