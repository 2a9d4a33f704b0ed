// The way that a worker's calls take to the nodes that should have them.
//
// A copy of each Session call is kept until its outcome, since a node that does not own its shard
// declines it. To keep a caller's order across a move, a shard's calls go to its new owner only
// when none is left with the old one.
#pragma once

#include <vector>

#include <gyre/core/task.hpp>
#include <gyre/core/timer.hpp>

#include "app/cluster.hpp"

namespace gyre::node {

class Nodes;

class ClusterCalls : private Task, private Timer {
 public:
  explicit ClusterCalls(Nodes& nodes);
  ~ClusterCalls() override;

  /// As for the Cluster.
  HeldCall* submit(Role role, const Call& call, Outcome& outcome);
  /// The view or a route has changed.
  void reconsider();

 private:
  class Tracked;

  /// A shard's calls from this worker, or those for a role's Services.
  struct Lane : gyre::Link<Lane> {
    bool is_holding() const { return !returned.empty() || !fresh.empty(); }

    Role role = Role::logic;
    std::uint32_t outstanding = 0;
    NodeId sent_to = 0;
    /// The serial of the view under which a call was last sent.
    std::uint64_t sent_in = 0;
    List<Tracked> returned;
    List<Tracked> fresh;
  };

  Lane& lane_of(Role role, const Call& call);
  /// Null, with the outcome `declined`, if the call has to wait.
  HeldCall* send(Lane& lane, const Call& call, Outcome& outcome);
  HeldCall* send_to_any(Role role, const Call& call, Outcome& outcome);
  void refuse_or_hold(Role role, Outcome& outcome) const;
  void hold(Tracked& call, List<Tracked>& queue);
  void send_held(Lane& lane);
  void visit_lanes(bool is_tick);
  void on_turn() override { visit_lanes(false); }
  void on_timer() override { visit_lanes(true); }

  Nodes& nodes_;
  std::vector<Lane> lanes_;
  List<Lane> holding_;
  List<Tracked> sent_;
  std::size_t held_bytes_ = 0;
};

}  // namespace gyre::node
