// Which Activity a thread is running. A signal handler may read it.
#pragma once

#include <utility>

#include <gyre/core/activity.hpp>

namespace gyre {

/// Makes an Activity the thread's own until the end of a scope.
class Presence {
 public:
  explicit Presence(Activity& activity) : outer_(std::exchange(present, &activity)) {}
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() { present = outer_; }

  /// Null outside any.
  static Activity* activity() { return present; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Activity* present;

  Activity* outer_;
};

}  // namespace gyre
