// One key's place in its worker: the user's object, its mailbox and its timers.
//
// A call runs on the spot if its method does not wait and nothing is in its way. Any other becomes
// a Job in the mailbox, which is worked through from the loop's ready queue. The entry removes
// itself when it has no object and no work.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <gyre/core/context.hpp>

#include "app/call.hpp"

namespace gyre {

class SessionJob;
class SessionKind;

class Session final : private Task, private Timer {
 public:
  Session(SessionKind& kind, std::string_view key, Slot slot);
  ~Session() override;

  const std::string& key() const { return key_; }
  Slot slot() const { return slot_; }
  SessionKind& kind() const { return kind_; }

  /// Returns the waiting call, or null and its outcome. `method` is null for an erase.
  HeldCall* submit(const Call& call, const SessionMethod* method, Outcome& outcome);

  void set_timer(const std::string& name, std::string_view method, const Buffer& arguments,
                 Duration delay, bool repeats);
  void cancel_timer(const std::string& name);
  void erase_after_running() { ending_ = Ending::erase; }

  /// Has the mailbox and the Session's state looked at, soon.
  void schedule();

  // For SessionJob.
  void on_job_withdrawn();
  void on_job_finished(SessionJob& job, Outcome outcome);

 private:
  class Alarm;

  enum class Ending : std::uint8_t { none, erase };

  void on_turn() override;
  void on_timer() override;

  bool is_busy() const { return !running_.empty() || !mailbox_.empty(); }
  SessionJob* enqueue(const Call& call, const SessionMethod* method);
  bool advance();
  Outcome refusal(const SessionMethod& method) const;
  Outcome create();
  Outcome run_now(const SessionMethod& method, std::string_view arguments);
  void start(SessionJob& job);
  void start_hook(const SessionMethod& hook, std::string_view chain);
  void finish_first(Outcome outcome);
  void before_method();
  void after_method(const SessionMethod& method);
  void cancel_running();
  void drop_object();
  void charge(std::size_t heap_bytes);

  SessionKind& kind_;
  std::string key_;
  Erased object_;
  List<SessionJob> mailbox_;
  List<SessionJob> running_;
  std::unique_ptr<std::map<std::string, Alarm>> alarms_;
  TimePoint last_used_;
  std::size_t charged_bytes_ = 0;
  std::chrono::nanoseconds work_until_measure_{0};
  std::uint32_t waiting_count_ = 0;
  Slot slot_;
  bool is_new_ = false;   // and has yet to run on_load
  bool is_held_ = false;  // by a running method that does not interleave
  Ending ending_ = Ending::none;
};

}  // namespace gyre
