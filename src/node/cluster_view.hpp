// What a master tells its workers of their cluster.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <gyre/net/address.hpp>

#include "app/cluster.hpp"

namespace gyre::node {

struct ShardMove {
  /// No two moves of a cluster have the same.
  std::uint64_t number = 0;
  Shards shards;
  NodeId from = 0;
  NodeId to = 0;
  /// The source cannot be reached, so it drops the Sessions.
  bool is_forced = false;

  bool operator==(const ShardMove&) const = default;
};

/// Every worker of the source ends one stage before any begins the next, since a method in one may
/// be waiting for a Session in another.
enum class MoveStage {
  settle,  ///< Thaws the shards, and waits until they are quiet.
  freeze,  ///< Fails if they no longer are.
  send,
};

/// By role, and then by shard. 0 is nobody.
using ShardOwners = std::array<std::vector<NodeId>, all_roles.size()>;

inline ShardOwners no_owners() {
  ShardOwners owners;
  owners.fill(std::vector<NodeId>(shard_count));
  return owners;
}

struct ClusterView {
  struct Node {
    std::string name;
    net::Address address;
    /// What it greets a link with, so that it is not mistaken for an earlier node at its address.
    std::uint64_t token = 0;
    std::set<Role> roles;
    /// It is neither leaving nor isolated.
    bool is_in_service = false;
    /// Some node cannot reach it, so the others try.
    bool is_suspect = false;
    /// How often each of its workers has ended.
    std::map<WorkerId, unsigned> deaths;

    bool operator==(const Node&) const = default;
  };

  NodeId owner_of(Role role, Shard shard) const { return owners[std::to_underlying(role)][shard]; }

  /// Grows with each view that this node's workers are given.
  std::uint64_t serial = 0;
  /// That of the table, which is the same on every node.
  std::uint64_t epoch = 0;
  /// How often shards have changed hands without their Sessions.
  std::uint64_t losses = 0;
  /// 0 while this node is not in the table.
  NodeId self = 0;
  std::map<NodeId, Node> nodes;
  ShardOwners owners = no_owners();
  /// Those to this node, and the one from it once that has begun.
  std::vector<ShardMove> moves;
  /// The servers that etcd lists, by name.
  std::map<std::string, std::vector<std::string>> listed;

  bool operator==(const ClusterView&) const = default;
};

}  // namespace gyre::node
