// The scopes behind the Background handle.
#pragma once

#include <utility>
#include <vector>

#include <gyre/core/scope.hpp>

namespace gyre {

class BackgroundWork {
 public:
  /// `code` is what its Steps pin.
  BackgroundWork(Loop& loop, detail::Counted* code) : finite_(loop), daemons_(loop), code_(code) {}

  void adopt(Step<> step, bool is_daemon);

  /// Work that is adopted while modules load waits for this, when the other workers are up.
  void start();

  void cancel_daemons() { daemons_.cancel(); }
  /// Work that is adopted later, as by a Session's `on_idle`, still runs.
  void cancel_finite() { finite_.cancel_present(); }
  void destroy_all() {
    finite_.destroy_all();
    daemons_.destroy_all();
  }
  std::size_t size() const { return finite_.size() + daemons_.size(); }

 private:
  Scope finite_;
  Scope daemons_;
  detail::Counted* code_;
  bool has_started_ = false;
  std::vector<std::pair<Step<>, bool>> early_;
};

}  // namespace gyre
