// The Sessions that live in this worker: the memory that they may take, their passage from one
// version of the code to the next, and from one worker to another.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include <gyre/core/task.hpp>
#include <gyre/core/wait_queue.hpp>

#include "app/hot_keys.hpp"
#include "app/keeper.hpp"
#include "app/parked_call.hpp"
#include "app/session_kind.hpp"
#include "app/tenure.hpp"

namespace gyre {

class Loop;

class SessionHost : private Task {
 public:
  SessionHost(Loop& loop, unsigned worker_index, Keeper::StoreMaker make_store);
  ~SessionHost() override;

  Loop& loop() const { return loop_; }
  Keeper& keeper() { return keeper_; }
  unsigned worker_index() const { return worker_index_; }
  trace::Recorder& recorder() const { return recorder_; }
  HotKeys& hot_keys() { return hot_keys_; }

  /// Brings its gauges up to date.
  void measure() const;

  /// Makes this version's types the present ones. Each Session leaves its old code when it is next
  /// called, or else in a sweep that runs a little in each turn.
  void adopt(const Version& version);

  /// Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome);

  /// Loads a durable Session, if it is this worker's and there is room.
  void wake(std::string_view type, std::string_view key);

  std::size_t session_count() const;
  std::vector<std::string> keys_of(std::string_view type) const;
  std::size_t memory() const { return memory_; }
  void set_memory_limit(std::size_t bytes) { memory_limit_ = bytes; }

  // A move: the source pauses its buckets, waits until they are quiet, freezes and packs them, and
  // the target unpacks them frozen. When its result is known, both settle.

  /// Parks new calls, but for those that a running Session method is waiting for. Timers wait too.
  void pause(Buckets buckets) { set_state(buckets, State::paused); }
  bool is_quiet(Buckets buckets) const;
  void cancel_interleaved(Buckets buckets);
  void freeze(Buckets buckets) { set_state(buckets, State::frozen); }
  /// Appends a record for each Session. Throws if one's state cannot be written.
  void pack(Bucket bucket, Buffer& out);
  /// Takes the whole records off the front.
  void unpack(Buffer& records);
  /// Opens the buckets that this worker owns, drops the rest, and has the parked calls made again.
  void settle(const std::function<bool(Bucket)>& is_owned);
  /// With a role, the node also has to own the slot in its cluster, and to hold its lease.
  bool is_open(std::optional<Role> role, Slot slot) const;
  /// Woken whenever `is_open` may have changed.
  WaitQueue& ownership_changes() { return ownership_changes_; }

  /// Makes this a node of a cluster, which owns nothing yet.
  Tenure& begin_tenure() { return *(tenure_ = std::make_unique<Tenure>(*this)); }
  bool has_lapsed(const SessionKind& kind) const {
    return tenure_ && kind.role() && tenure_->has_lapsed();
  }
  static Outcome lapse_refusal();
  /// The role of a type's hosts. Nothing if its calls stay in this node.
  std::optional<Role> role_of(std::string_view type) const;
  /// The JSON of its PackedSession, or nothing if it has no state. Throws if that cannot be
  /// written.
  static Buffer pack(const Session& session);

  // For the Tenure.
  void on_ownership_changed();
  void for_each_in(Bucket bucket, const std::function<void(Session&)>& visit);

  /// Whether it is the one that deletes what has expired in the store. A cluster has one for each
  /// role.
  bool sweeps_store() const;
  OpenSlots open_slots() const;

  /// From now on no timer fires, and a Session with an `on_idle` runs it as soon as it is free.
  void close();
  bool is_closing() const { return is_closing_; }
  /// Whether no call is waiting or running, and no `on_idle` is owed.
  bool is_quiet() const;

  // The last tenth is kept for the Sessions that exist, so a flood of new keys does not stop them.
  bool has_room_for_new() const { return memory_ < memory_limit_ - (memory_limit_ / 10); }
  /// Likewise, after unloading quiet durable Sessions, or having some make way, if need be.
  bool find_room_for_new();
  /// Ends some idle Sessions of the types that allow it. Gives whether a new one may be made.
  bool make_way();
  bool is_full() const { return memory_ >= memory_limit_; }
  Outcome memory_refusal() const;

  // Bookkeeping, for Sessions and their jobs.
  void add_memory(std::size_t bytes) { memory_ += bytes; }
  void remove_memory(std::size_t bytes) { memory_ -= bytes; }
  void on_job_added(std::optional<Role> role, Slot slot, std::size_t bytes);
  void on_job_removed(std::optional<Role> role, Slot slot, std::size_t bytes);

 private:
  enum class State : std::uint8_t { open, paused, frozen };
  struct BucketState {
    std::uint32_t job_count = 0;
    State state = State::open;
  };

  SessionKind* find_kind(std::string_view type) const;
  SessionKind& kind_for(std::string_view type);
  void set_state(Buckets buckets, State state);
  bool is_admitted(Role role, const Call& call, Outcome& outcome, HeldCall*& parked);
  Outcome adopt(const Call& call);
  void unpack_one(std::string_view record);

  void sweep_next();
  void on_turn() override;

  Loop& loop_;
  unsigned worker_index_;
  trace::Recorder& recorder_;
  HotKeys hot_keys_;
  std::size_t memory_limit_ = SIZE_MAX;
  std::size_t memory_ = 0;
  bool is_closing_ = false;
  std::set<std::string> retired_;
  Bucket next_to_sweep_ = 0;
  Bucket next_to_thin_ = 0;
  /// Each Session that has made way answers one call of `make_way`.
  std::size_t ways_made_ = 0;
  unsigned left_to_sweep_ = 0;
  std::array<BucketState, bucket_count> buckets_;
  std::size_t parked_bytes_ = 0;
  ParkedCalls parked_{parked_bytes_};
  WaitQueue ownership_changes_;
  std::unique_ptr<Tenure> tenure_;
  Keeper keeper_;
  std::vector<std::unique_ptr<SessionKind>> kinds_;
};

}  // namespace gyre
