// The scopes behind the Background handle.
#pragma once

#include <utility>
#include <vector>

#include <gyre/core/scope.hpp>

namespace gyre {

class BackgroundWork {
 public:
  explicit BackgroundWork(Loop& loop) : finite_(loop), daemons_(loop) {}

  void adopt(Step<> step, bool is_daemon);

  /// Work that is adopted while modules load waits for this, when the other workers are up.
  void start();

  void cancel_daemons() { daemons_.cancel(); }
  /// Work that is adopted later, as by a Session's `on_idle`, still runs.
  void cancel_finite() { finite_.cancel_present(); }
  std::size_t size() const { return finite_.size() + daemons_.size(); }

 private:
  Scope finite_;
  Scope daemons_;
  bool has_started_ = false;
  std::vector<std::pair<Step<>, bool>> early_;
};

}  // namespace gyre
