// A worker's part in a cluster: its view of that, its links to and from the other nodes, and the
// shards that it hands over to them.
//
// A worker has one link to each node, not to each worker. The master there gives it to any worker,
// which passes on what comes by it.
#pragma once

#include <memory>

#include "node/cluster_calls.hpp"
#include "node/link_from_node.hpp"
#include "node/link_security.hpp"
#include "node/peers.hpp"
#include "node/route.hpp"

namespace gyre {
class Tenure;
}

namespace gyre::node {

class Nodes final : public Cluster {
 public:
  /// The node owns nothing until a view says so. Throws if the certificates are at fault.
  Nodes(Runtime& runtime, Peers& peers, const ClusterSettings& settings);
  ~Nodes() override;

  NodeId self() const override { return view_.self; }
  bool has_role(Role role) const override { return roles_.contains(role); }
  bool has_node(NodeId node) const override { return view_.nodes.contains(node); }
  HeldCall* submit(Role role, const Call& call, Outcome& outcome) override {
    return calls_.submit(role, call, outcome);
  }
  void post(WorkerId worker, const Notice& notice) override;
  void post_to_all(const Notice& notice) override;
  Step<> until_all_have_taken() override;
  Step<> flush_notices() override;

  void set_view(ClusterView view);
  void hold_until(TimePoint moment);
  void accept(Descriptor socket);
  /// Sends the shards' Sessions to the other node, and leaves them frozen until the next view.
  /// Throws if they do not come to rest, or it does not take them.
  Step<> hand_over(ShardMove move, MoveStage stage);

  /// For a worker that is retiring.
  void send_callers_away();
  bool is_unvisited() const { return inbound_.empty(); }

  std::set<NodeId> unreachable() const;
  /// Called when that may have changed.
  std::function<void()> on_reach_changed;

  // For the links, the routes and the calls.
  Runtime& runtime() const { return runtime_; }
  Peers& peers() const { return peers_; }
  LinkSecurity& security() { return security_; }
  const ClusterView& view() const { return view_; }
  Duration lease() const { return lease_; }
  /// After which a link whose other end acknowledges nothing is given up.
  Duration longest_silence() const { return std::max(lease_ / 2, Duration(1500)); }
  /// Null for this node, and for one that is not in the view.
  Route* route_to(NodeId node) const;
  bool is_in_service(NodeId node) const;
  void on_route_changed();
  /// For the Topics whose keys that node has.
  void join_again_at(NodeId node);
  void report_refusal(const std::string& reason);

 private:
  void renew_routes(const ClusterView& before);
  void settle_shards();
  void mend_topics(const ClusterView& before);
  Step<> send_shards(const ShardMove& move);
  Step<> send_sessions(const ShardMove& move, Bucket bucket, Route& route);

  Runtime& runtime_;
  Peers& peers_;
  Tenure& tenure_;
  std::set<Role> roles_;
  Duration lease_;
  LinkSecurity security_;
  ClusterView view_;
  /// A Step that waits on one shares it.
  std::map<NodeId, std::shared_ptr<Route>> routes_;
  List<InboundLink> inbound_;
  ClusterCalls calls_{*this};
  Settling settling_;
  TimePoint next_refusal_report_;
};

}  // namespace gyre::node
