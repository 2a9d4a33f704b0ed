// One key's place in its worker: its state, its mailbox and its timers.
//
// A call runs on the spot if its method does not wait and nothing is in its way. Any other becomes
// a Job in the mailbox, which is worked through from the loop's ready queue. The entry removes
// itself when it has no state and no work.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gyre/core/context.hpp>

#include "app/session_alarm.hpp"
#include "app/session_state.hpp"

namespace gyre {

class SessionJob;
class SessionKind;

/// A Session on its way to another worker.
struct PackedSession {
  std::string type;
  std::string key;
  SavedState state;
  Duration idle_for{0};
  std::vector<AlarmSetting> timers;
};

class Session final : private Task, private Timer {
 public:
  /// How long a timer that is due waits before it looks again, while its Session may be moving.
  static constexpr Duration wait_during_move{5};

  Session(SessionKind& kind, std::string_view key, Slot slot)
      : kind_(kind), key_(key), slot_(slot) {}
  ~Session() override;

  const std::string& key() const { return key_; }
  Slot slot() const { return slot_; }
  SessionKind& kind() const { return kind_; }

  /// Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome);

  void set_timer(const std::string& name, std::string_view method, const Buffer& arguments,
                 Duration delay, bool repeats);
  void cancel_timer(const std::string& name);
  void erase_after_running() { is_ending_ = true; }

  /// Has the mailbox and the Session's state looked at, soon.
  void schedule();

  /// Puts the state away as JSON, if an old version's code has it open and is not running.
  void leave_old_code();
  void cancel_interleaved();
  /// Ends it with no hook, as soon as no method is running.
  void retire();

  /// Nothing if it has no state. It must have no job.
  std::optional<PackedSession> pack() const;
  void unpack(PackedSession packed);

  // For SessionJob and SessionAlarm.
  SessionJob* enqueue(const Call& call);
  void on_job_withdrawn();
  void on_job_finished(SessionJob& job, Outcome outcome);

 private:
  void on_turn() override;
  void on_timer() override;

  bool is_busy() const { return !running_.empty() || !mailbox_.empty(); }
  bool has_idle_hook() const;
  bool try_to_run_now(const Call& call, Outcome& outcome);
  bool advance();
  bool advance_call(SessionJob& job);
  Outcome open();
  Outcome refusal(const SessionMethod& method) const;
  void start(SessionJob& job, const SessionMethod& method);
  void start_idle_hook();
  void finish_first(Outcome outcome);
  void after_method(const SessionMethod& method);
  void add_alarm(AlarmSetting&& setting);
  void end();

  SessionKind& kind_;
  std::string key_;
  Slot slot_;
  bool is_held_ = false;  // by a running method that does not interleave
  bool is_ending_ = false;
  bool is_stuck_on_old_code_ = false;
  SessionState state_{*this};
  List<SessionJob> mailbox_;
  List<SessionJob> running_;
  std::unique_ptr<std::map<std::string, SessionAlarm>> alarms_;
  TimePoint last_used_;
  std::size_t waiting_count_ = 0;
};

}  // namespace gyre
