// Tells a node's workers what etcd says: which shards they may serve and until when, and which they
// have to hand over.
#pragma once

#include <gyre/core/semaphore.hpp>

#include "cluster/seat.hpp"
#include "node/crew.hpp"

namespace gyre::cluster {

class Briefing {
 public:
  Briefing(node::Crew& crew, Seat& seat,
           const std::optional<node::Succession::OfCluster>& inherited);

  /// Call after any news from etcd.
  void update();
  /// Does this node's part in each move from it, while no other change is under way. Never ends.
  Step<> hand_shards_over(Mutex& one_change);

  const node::ClusterView& view() const { return view_; }
  TimePoint serves_until() const { return serves_until_; }
  bool holds_lease() const { return view_.self != 0 && Clock::now() < serves_until_; }

 private:
  node::ClusterView make_view() const;
  void report_changes(const node::ClusterView& next) const;
  void send_view();
  void send_lease();
  /// Null if there is none.
  const ShardMove* find_own_move() const;
  Step<std::optional<std::string>> order_all(const ShardMove& move, node::MoveStage stage);
  void note_stuck(Shards shards, bool has_failed);
  void see_off_leavers();
  Step<> hand_over(ShardMove move);

  node::Crew& crew_;
  Seat& seat_;
  node::ClusterView view_;
  TimePoint serves_until_;
  /// The number of the last move from this node that it has begun.
  std::uint64_t begun_ = 0;
};

}  // namespace gyre::cluster
