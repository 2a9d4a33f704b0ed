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

#include "app/receipts.hpp"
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
  std::vector<Receipt> receipts;
  Role role = Role::logic;
};

class Session : private Task, protected Timer {
 public:
  /// How long a timer that is due waits before it looks again, while its Session may be moving.
  static constexpr Duration wait_during_move{5};

  Session(SessionKind& kind, std::string_view key, Slot slot)
      : slot_(slot), kind_(kind), key_(key) {}
  ~Session() override;

  const std::string& key() const { return key_; }
  Slot slot() const { return slot_; }
  SessionKind& kind() const { return kind_; }

  /// Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome);

  void set_timer(const std::string& name, std::string_view method, const Buffer& arguments,
                 Duration delay, bool repeats);
  /// Replaces the timer, or cancels it.
  virtual void change_timer(const std::string& name, std::optional<AlarmSetting> setting);
  void erase_after_running() { is_ending_ = true; }

  /// Has the mailbox and the Session's state looked at, soon.
  void schedule();

  /// Puts the state away as JSON, if an old version's code has it open and is not running.
  void leave_old_code();
  void cancel_interleaved();
  /// Answers each call that it has, as it is about to be destroyed.
  virtual void fail_calls();
  /// Whether it may run a timer or a hook: it is not moving, and its node's lease holds.
  bool is_open() const;
  /// Ends it with no hook, as soon as no method is running.
  virtual void retire();
  bool can_make_way() const {
    return state_.exists() && !is_ending_ && !is_held_ && !is_busy() && !has_timers();
  }
  TimePoint last_used() const { return last_used_; }
  void end_for_idleness();

  /// Nothing if it has no state. It must have no job.
  virtual std::optional<PackedSession> pack() const;
  void unpack(PackedSession packed);

  // For SessionJob and SessionAlarm.
  SessionJob* enqueue(const Call& call);
  void on_job_withdrawn();
  void on_job_finished(SessionJob& job, Outcome outcome);

 protected:
  /// Whether the first call in the mailbox may be looked at. If not, it calls `schedule` when it
  /// may.
  virtual bool is_ready() { return true; }
  virtual bool is_busy() const { return !running_.empty() || !mailbox_.empty(); }
  /// The job's method has ended, and its outcome has yet to be given.
  virtual void after_method(SessionJob& /*job*/, Outcome& /*outcome*/) {}
  virtual void keep_receipt(Receipt receipt) { receipts().add(std::move(receipt)); }
  /// Gives the outcome to the job's caller, and destroys the job.
  virtual void conclude(SessionJob& job, Outcome outcome);
  virtual void end();
  virtual void set_idle_timer();
  void on_timer() override;

  void fail_mailbox(const Outcome& failure);
  void delete_jobs();
  Receipts& receipts();
  bool has_timers() const { return alarms_ && !alarms_->empty(); }
  std::vector<AlarmSetting> timer_settings() const;

  SessionState state_{*this};
  List<SessionJob> mailbox_;
  List<SessionJob> running_;
  std::unique_ptr<Receipts> receipts_;
  TimePoint last_used_;
  std::uint32_t waiting_count_ = 0;
  bool is_ending_ = false;

 private:
  void on_turn() override;

  bool has_idle_hook() const;
  bool try_to_run_now(const Call& call, Outcome& outcome);
  bool advance();
  bool answer_from_receipt(const SessionJob& job);
  void erase_for(const SessionJob& job);
  bool advance_call(SessionJob& job);
  Outcome open();
  Outcome refusal(const SessionMethod& method) const;
  void start(SessionJob& job, const SessionMethod& method);
  void start_idle_hook();
  void finish_first(Outcome outcome);
  void note_method(const SessionMethod& method);
  void note_reply(const SessionJob& job, const Outcome& outcome);

  bool is_held_ = false;  // by a running method that does not interleave
  bool is_stuck_on_old_code_ = false;
  Slot slot_;
  SessionKind& kind_;
  std::string key_;
  std::unique_ptr<std::map<std::string, SessionAlarm>> alarms_;
};

}  // namespace gyre
