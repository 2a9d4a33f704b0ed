// The Sessions that live in this worker, by type and key, and the memory that they may take.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "app/call.hpp"

namespace gyre {

class Loop;
class SessionHost;

/// One Session type and its living Sessions.
class SessionKind {
 public:
  SessionKind(SessionHost& host, const SessionType& type, std::vector<SessionMethod> methods,
              const SessionOptions& options);
  SessionKind(const SessionKind&) = delete;
  SessionKind& operator=(const SessionKind&) = delete;
  ~SessionKind();

  SessionHost& host() const { return host_; }
  const SessionType& type() const { return type_; }
  std::string_view name() const { return type_.name; }
  const SessionOptions& options() const { return options_; }
  bool can_grow() const { return can_grow_; }

  /// Throws `unimplemented` if the method is not listed.
  const SessionMethod& method(std::string_view name) const;

  /// A new object with its handles. `session` is null when the type is only being checked.
  Erased make(Session* session) const;

  HeldCall* submit(const Call& call, Outcome& outcome);
  void remove(Session& session);
  void schedule_all();

 private:
  // Keys come from clients, so the table's hash has a secret seed, unlike the slot's.
  struct Hash {
    using is_transparent = void;
    using is_avalanching = void;
    std::size_t operator()(std::string_view key) const;
    std::size_t operator()(const Session* session) const;
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(std::string_view key, const Session* session) const;
    bool operator()(const Session* left, const Session* right) const { return left == right; }
  };
  using Table = boost::unordered_flat_set<Session*, Hash, Equal>;

  // Many small tables, so that growing one never holds up the loop for long.
  Table& table_for(Slot slot) { return tables_[slot % tables_.size()]; }

  SessionHost& host_;
  SessionType type_;
  std::vector<SessionMethod> methods_;
  SessionOptions options_;
  bool can_grow_;
  std::array<Table, 256> tables_;
};

class SessionHost {
 public:
  SessionHost(Runtime& runtime, Loop& loop, std::size_t memory_limit)
      : runtime_(runtime), loop_(loop), memory_limit_(memory_limit) {}

  Runtime& runtime() const { return runtime_; }
  Loop& loop() const { return loop_; }

  void add_kind(const SessionType& type, std::vector<SessionMethod> methods,
                const SessionOptions& options);
  /// Throws `unimplemented` if no module hosts the type.
  SessionKind& kind(std::string_view type) const;
  const std::vector<std::unique_ptr<SessionKind>>& kinds() const { return kinds_; }

  /// Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome);

  std::size_t session_count() const { return session_count_; }
  std::size_t memory() const { return memory_; }

  /// From now on no timer fires, and a Session with an `on_idle` runs it as soon as it is free.
  void close();
  bool is_closing() const { return is_closing_; }
  /// Whether no call is waiting or running, and no `on_idle` is owed.
  bool is_quiet() const;

  // The last tenth is kept for the Sessions that exist, so a flood of new keys does not stop them.
  bool has_room_for_new() const { return memory_ < memory_limit_ - (memory_limit_ / 10); }
  bool is_full() const { return memory_ >= memory_limit_; }
  Outcome memory_refusal() const;

  // Bookkeeping, for Sessions and their jobs.
  void add_memory(std::size_t bytes) { memory_ += bytes; }
  void remove_memory(std::size_t bytes) { memory_ -= bytes; }
  void on_created(const SessionKind& kind);
  void on_dropped(const SessionKind& kind);
  void on_job_added(std::size_t bytes);
  void on_job_removed(std::size_t bytes);

 private:
  Runtime& runtime_;
  Loop& loop_;
  std::size_t memory_limit_;
  std::size_t memory_ = 0;
  std::size_t session_count_ = 0;
  std::size_t hooked_count_ = 0;
  std::size_t job_count_ = 0;
  bool is_closing_ = false;
  std::vector<std::unique_ptr<SessionKind>> kinds_;
};

}  // namespace gyre
