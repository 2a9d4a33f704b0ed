// One of a Session's timers. It names its method, so that it outlasts the code that set it.
#pragma once

#include <string>

#include <gyre/core/timer.hpp>

#include "app/call.hpp"

namespace gyre {

struct AlarmSetting {
  std::string name;
  std::string method;
  std::string arguments;
  Duration delay{0};
  /// 0 for a timer that fires once.
  Duration period{0};
};

class SessionAlarm final : private Timer, private Caller {
 public:
  SessionAlarm(Session& session, AlarmSetting setting);
  ~SessionAlarm() override;

  /// With the delay that is left.
  AlarmSetting setting() const;

 private:
  std::size_t footprint() const;
  void on_timer() override;
  void on_outcome(Outcome outcome) override;

  Session& session_;
  AlarmSetting setting_;
  Duration retry_delay_ = std::chrono::seconds(1);
};

}  // namespace gyre
