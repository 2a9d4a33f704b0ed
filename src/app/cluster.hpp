// The seam that carries a worker's calls and notices to other nodes.
#pragma once

#include "app/call.hpp"

namespace gyre {

/// Names one stay of a node in its cluster. It is 0 outside one.
using NodeId = std::uint64_t;

inline constexpr unsigned worker_bits = 16;

/// A worker's id in its cluster is its node's, followed by its id in that node.
constexpr WorkerId in_cluster(NodeId node, WorkerId worker) {
  return (node << worker_bits) | worker;
}
constexpr NodeId node_of(WorkerId worker) {
  return worker >> worker_bits;
}
constexpr std::uint16_t in_node(WorkerId worker) {
  return static_cast<std::uint16_t>(worker);
}

class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual NodeId self() const = 0;
  virtual bool has_role(Role role) const = 0;
  virtual bool has_node(NodeId node) const = 0;

  /// Takes a Session's call to the node that owns its slot, in order, and a Service's to any node
  /// with the role. Returns the waiting call, or null and its outcome. It needs no retry.
  virtual HeldCall* submit(Role role, const Call& call, Outcome& outcome) = 0;

  /// For a worker of another node. Nothing answers it.
  virtual void post(WorkerId worker, const Notice& notice) = 0;
  /// For every worker of the other nodes.
  virtual void post_to_all(const Notice& notice) = 0;
  /// Waits until those that can be reached have taken what has been posted.
  virtual Step<> until_all_have_taken() = 0;
  /// The same, before a move: only for the nodes that have been posted to, and not for long.
  virtual Step<> flush_notices() = 0;
};

}  // namespace gyre
