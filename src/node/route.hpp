// A worker's way to one other node. Its link opens when it is first wanted, and is opened again for
// as long as that node is in the cluster.
#pragma once

#include <deque>
#include <list>

#include <gyre/core/scope.hpp>
#include <gyre/core/wait_queue.hpp>

#include "node/cluster_view.hpp"
#include "node/outbound_link.hpp"

namespace gyre::node {

class Nodes;

class Route : private Timer {
 public:
  Route(Nodes& nodes, NodeId id, const ClusterView::Node& node);
  ~Route() override;

  /// Null unless calls can be sent now.
  OutboundLink* link() {
    if (state_ == State::idle) [[unlikely]] {
      connect();
    }
    return state_ == State::ready ? link_.get() : nullptr;
  }
  /// Set while tries to reach the node are failing.
  const std::optional<std::string>& trouble() const { return trouble_; }
  /// Whether they have been for so long that the cluster should hear of it.
  bool is_unreachable() const;

  /// It waits for the link. If it is lost, the node is told to check when it is next reached.
  void post(const Notice& notice);
  bool has_posted() { return std::exchange(has_posted_, false); }
  /// Throws if the node cannot be reached.
  Step<OutboundLink*> until_ready();
  /// Ends when every worker of the node has taken what was sent before. Throws if that is unknown.
  Step<> until_taken();

  /// For good. It fails the calls that are under way.
  void close(const std::string& reason);

 private:
  enum class State { idle, connecting, ready, parting, resting, closed };

  struct KeptNotice {
    Notice::Kind kind;
    std::string name;
    std::string payload;
    std::uint16_t addressee;
  };
  class ToNode;

  void connect();
  void on_welcome(std::uint64_t token);
  Step<> part();
  void on_link_closed(const OutboundLink& link, const std::string& cause, bool is_final);
  void note_failure(const std::string& cause, bool is_final);
  void on_timer() override;

  Nodes& nodes_;
  NodeId id_;
  std::string name_;
  net::Address address_;
  std::uint64_t token_;
  State state_ = State::idle;
  std::unique_ptr<OutboundLink> link_;
  /// Links to workers that are retiring, which have calls to finish.
  std::list<std::unique_ptr<OutboundLink>> parted_;
  unsigned failures_ = 0;
  TimePoint failing_since_ = never;
  std::optional<std::string> trouble_;

  std::deque<KeptNotice> unsent_;
  std::size_t unsent_bytes_ = 0;
  bool has_posted_ = false;
  bool may_have_lost_notices_ = false;
  /// When a Cache was last told of anything, which a link that fails may not have delivered.
  TimePoint told_caches_at_;
  bool owes_caches_ = false;

  WaitQueue waiters_;
  Scope parting_;
};

}  // namespace gyre::node
