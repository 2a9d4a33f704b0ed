// A Session whose true state is in the store. Memory holds a copy, from an activation until it is
// unloaded.
//
// Its methods do not wait for commits, but their outcomes do. Each method's effects are a draft
// until it returns, and then join the pending change. If a commit fails, so does every call that
// has run since the last good one, and the next call loads the Session afresh.
#pragma once

#include "app/keeper.hpp"
#include "app/posted_call.hpp"
#include "app/session.hpp"

namespace gyre {

struct LogDefinition;

class DurableSession final : public Session,
                             public Link<Keeper::InCommit>,
                             public Link<Keeper::InMemory> {
 public:
  /// PostgreSQL's indexes take entries of about 2,700 bytes at most.
  static constexpr std::size_t max_key_size = 1024;

  using Session::Session;
  ~DurableSession() override;

  /// Loads it, so that its timers and its expiry are seen to.
  void wake();
  void unload_if_quiet();

  // For the Keeper.
  std::shared_ptr<Change> take_change();
  void on_committed(const std::optional<Error>& failure);

  /// Inside a method, whose success and commit it waits for.
  void post_after_commit(PostedCalls& way, PostedCall call);

  // For Log.
  struct LogBounds {
    std::uint64_t first = 1;
    std::uint64_t last = 0;
  };
  LogBounds bounds_of(const LogDefinition& log) const;
  std::uint64_t append(const LogDefinition& log, std::string json);
  void trim(const LogDefinition& log, std::uint64_t number);
  Step<std::vector<detail::RawEntry>> read(LogRange range);

  void change_timer(const std::string& name, std::optional<AlarmSetting> setting) override;
  void retire() override;
  void fail_calls() override;
  std::optional<PackedSession> pack() const override { return std::nullopt; }

 private:
  /// A call that changes nothing is written down only once this part of the idle time has passed.
  static constexpr int idle_fraction = 16;

  enum class Phase {
    unloaded,
    loading,
    ready,
    looking_up,  ///< The receipts of the calls in its mailbox are being read.
    doomed,      ///< A commit has failed, under a method that is still running.
  };

  using Bounds = std::map<std::string, LogBounds>;

  using Posts = std::vector<std::pair<PostedCalls*, PostedCall>>;

  struct Draft {
    std::vector<std::pair<std::string, std::optional<AlarmSetting>>> timers;
    Bounds bounds;
    std::vector<Appended> appends;
    Posts posts;
  };

  /// The Session's part in one commit, and the jobs whose outcomes wait for that.
  struct Round {
    std::shared_ptr<Change> change;
    List<SessionJob> jobs;
    std::size_t bytes = 0;
    Posts posts;
  };

  bool is_ready() override;
  bool is_busy() const override;
  void conclude(SessionJob& job, Outcome outcome) override;
  void after_method(SessionJob& job, Outcome& outcome) override;
  void keep_receipt(Receipt receipt) override;
  void end() override;
  void on_timer() override;
  void set_idle_timer() override;

  Keeper& keeper() const;
  void check_in_method() const;
  Draft& draft();
  Change& pending_change();
  void commit_soon();
  void release(Round& round, const Outcome* failure);
  void load(Change& activation);
  void unload();
  void fail(const Outcome& failure);
  Step<> look_up_receipts();
  void keep_effects(const SessionMethod& method);
  void undo_method();
  void set_image(std::optional<SavedState> image);
  std::string save_extras(WallTime& wake_at) const;
  WallTime expiry() const;
  bool expire_if_due();

  Phase phase_ = Phase::unloaded;
  bool is_wanted_ = false;
  bool is_retired_ = false;
  /// Whether the store has a row, once the commit that is under way has ended.
  bool has_row_ = false;
  std::int64_t fence_ = 0;
  WallTime called_at_ = 0;
  WallTime stored_called_at_ = 0;
  /// The state after the last method that succeeded.
  std::optional<SavedState> image_;
  Bounds bounds_;
  std::unique_ptr<Draft> draft_;
  Round pending_;
  Round committing_;
  std::unique_ptr<Outcome> doom_;
  std::unique_ptr<Scope> lookup_;
};

}  // namespace gyre
