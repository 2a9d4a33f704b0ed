#include "app/session_alarm.hpp"

#include <gyre/core/loop.hpp>

#include "app/session.hpp"
#include "app/session_host.hpp"
#include "app/session_job.hpp"

namespace gyre {

SessionAlarm::SessionAlarm(Session& session, AlarmSetting setting)
    : session_(session), setting_(std::move(setting)) {
  SessionHost& host = session.kind().host();
  host.add_memory(footprint());
  host.loop().set_timer(*this, later(host.loop().read_clock(), setting_.delay));
}

SessionAlarm::~SessionAlarm() {
  session_.kind().host().remove_memory(footprint());
}

std::size_t SessionAlarm::footprint() const {
  constexpr std::size_t node_in_map = 96;
  return sizeof(SessionAlarm) + node_in_map + (2 * setting_.name.size()) +
         setting_.arguments.size();
}

AlarmSetting SessionAlarm::setting() const {
  AlarmSetting left = setting_;
  left.delay = due() == never ? forever : std::chrono::ceil<Duration>(due() - Clock::now());
  return left;
}

void SessionAlarm::on_timer() {
  SessionHost& host = session_.kind().host();
  if (!session_.is_open()) {
    host.loop().set_timer(*this, Session::wait_during_move);
  } else if (session_.kind().definition() == nullptr) {
    // A rollback has taken its type away, and the next version may bring it back.
    host.loop().set_timer(*this, Duration(std::chrono::seconds(1)));
  } else if (!host.is_closing()) {
    SessionJob* job =
        session_.enqueue({.method = setting_.method, .arguments = setting_.arguments});
    job->is_from_timer = true;
    job->report_to(*this);
  }
}

void SessionAlarm::on_outcome(Outcome outcome) {
  SessionHost& host = session_.kind().host();
  Loop& loop = host.loop();
  if ((outcome.code == Code::cancelled || outcome.code == Code::unavailable) &&
      !session_.is_open()) {
    // A move or a lapse has cut it short, and there is no caller to try again.
    loop.set_timer(*this, Session::wait_during_move);
    return;
  }
  log_unattended_failure(session_, setting_.method, outcome);
  if (setting_.period == Duration::zero() && session_.kind().options().durable &&
      outcome.code != Code::ok && !is_client_fault(outcome.code)) {
    loop.set_timer(*this, retry_delay_);
    retry_delay_ = std::min<Duration>(2 * retry_delay_, std::chrono::hours(1));
    return;
  }
  if (setting_.period == Duration::zero()) {
    session_.change_timer(std::string(setting_.name), std::nullopt);
    return;
  }
  const auto missed = std::chrono::floor<Duration>(loop.read_clock() - due()) / setting_.period;
  loop.set_timer(*this, later(due(), setting_.period * (missed + 1)));
}

}  // namespace gyre
