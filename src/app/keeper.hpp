// A worker's dealings with the store. It commits its durable Sessions' changes in groups: while one
// is on its way to the disk, the next gathers. It also wakes stored Sessions whose timers or expiry
// are due, and chooses which leave memory when that is short.
#pragma once

#include <functional>
#include <memory>

#include <gyre/core/scope.hpp>
#include <gyre/core/wait_queue.hpp>

#include "app/manifest.hpp"
#include "app/session_store.hpp"

namespace gyre {

class DurableSession;
class SessionHost;

class Keeper {
 public:
  using StoreMaker = std::function<std::shared_ptr<SessionStore>()>;

  /// Tags for the two lists that a durable Session can be in.
  struct InCommit;
  struct InMemory;

  /// A Session that is due within this is kept in memory.
  static constexpr Duration look_ahead = std::chrono::seconds(3);

  Keeper(SessionHost& host, StoreMaker make_store);
  ~Keeper();

  /// Makes the store, which opens nothing yet. Throws if its settings are at fault.
  void require_store();
  SessionStore& store() const { return *store_; }

  /// Throws if these types could not read what is stored.
  Step<> check(Manifest manifest);
  void adopt(const Manifest& manifest);
  /// Nothing is woken before this.
  void start();
  void look_for_due_now();

  /// Asks the Session for its change when the next group leaves, and tells it the result.
  void enqueue(DurableSession& session);
  void note_use(DurableSession& session);
  /// Unloads the Sessions that were used longest ago, until there is room for a new one.
  void make_room();

 private:
  Step<> commit_groups();
  Step<> commit(std::span<const std::shared_ptr<Change>> group);
  Step<> open();
  Step<> watch_for_due();
  Step<> wake_due();
  Step<Duration> time_until_due();
  void look_within(Duration span);

  SessionHost& host_;
  StoreMaker make_store_;
  std::shared_ptr<SessionStore> store_;
  Manifest manifest_;
  bool has_started_ = false;
  bool is_open_ = false;
  bool are_shapes_recorded_ = false;
  bool must_look_ = false;
  List<DurableSession, InCommit> queued_;
  List<DurableSession, InCommit> committing_;
  List<DurableSession, InMemory> by_use_;
  WaitQueue committer_;
  WaitQueue watcher_;
  MemberTimer<Keeper, &Keeper::look_for_due_now> look_timer_{*this};
  Scope work_;
};

}  // namespace gyre
