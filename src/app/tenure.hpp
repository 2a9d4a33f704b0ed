// Which shards of a cluster this worker's node may serve, and until when.
//
// A move goes as between workers: the source pauses the shards, waits until they are quiet, freezes
// and packs them, and the target adopts their Sessions. The next table decides who has them.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include <gyre/core/timer.hpp>

#include "app/call.hpp"

namespace gyre {

class Session;
class SessionHost;

class Tenure : private Timer {
 public:
  enum class State : std::uint8_t { foreign, arriving, open, paused, frozen };

  /// What the table says of a shard.
  struct Claim {
    bool is_owned = false;
    /// The move that takes it from this node, or brings it. 0 if there is none.
    std::uint64_t move = 0;
  };

  explicit Tenure(SessionHost& host) : host_(host) {}

  State state_of(Role role, Slot slot) const { return shard_at(role, shard_of(slot)).state; }
  /// Whether the node's lease may have expired, so that another node may have any of its shards.
  bool has_lapsed() const;
  bool is_arriving(Slot slot, std::uint64_t move) const;

  void hold_until(TimePoint moment);
  /// Drops the Sessions of the shards that have gone, and has the parked calls made again.
  void settle(const std::function<Claim(Role, Shard)>& claim_of);

  void pause(Shards shards);
  bool is_quiet(Shards shards) const;
  void cancel_interleaved(Shards shards);
  /// Its durable Sessions are unloaded, since they are loaded anew wherever they are next called.
  void freeze(Shards shards);
  /// Ends its Sessions where they are, and fails their calls.
  void abandon(Shards shards);

  /// The buckets in which the shards' Sessions are.
  static std::vector<Bucket> buckets_of(Shards shards);
  /// `visit` must not add or remove a Session.
  void for_each_in(Shards shards, Bucket bucket, const std::function<void(Session&)>& visit);

  std::uint32_t& job_count(Role role, Slot slot) {
    return shard_at(role, shard_of(slot)).job_count;
  }

 private:
  struct ShardState {
    std::uint64_t move = 0;
    std::uint32_t job_count = 0;
    State state = State::foreign;
  };

  ShardState& shard_at(Role role, Shard shard) { return shards_[std::to_underlying(role)][shard]; }
  const ShardState& shard_at(Role role, Shard shard) const {
    return shards_[std::to_underlying(role)][shard];
  }
  void set_state(Shards shards, State state);
  void evict(Shards shards, bool only_durable);
  void on_timer() override;

  SessionHost& host_;
  TimePoint held_until_;
  std::array<std::array<ShardState, shard_count>, all_roles.size()> shards_;
};

}  // namespace gyre
