// What a cluster keeps in etcd, under /gyre/clusters/NAME/, each as JSON:
//
//   nodes/LEASE    a Member, which that node alone writes, and which ends with its lease
//   table          the Table, which the leader alone writes
//   settings/KEY   the value of a live setting, as text
//
// A node's id is the revision at which its record was made, and the lowest id leads.
#pragma once

#include "cluster/etcd.hpp"
#include "node/cluster_view.hpp"
#include "node/status.hpp"

namespace gyre::cluster {

using node::MemberState;
using node::ShardMove;

struct Member {
  /// How its part in a move went.
  struct Handed {
    std::uint64_t move = 0;
    std::optional<std::string> failure = {};

    bool operator==(const Handed&) const = default;
  };
  /// In a roll-out: the node that it is asking to reload.
  struct Asking {
    NodeId node = 0;
    std::uint64_t number = 0;

    bool operator==(const Asking&) const = default;
  };
  struct Answer {
    std::uint64_t number = 0;
    std::optional<std::string> failure = {};
    std::vector<std::string> lines = {};

    bool operator==(const Answer&) const = default;
  };

  unsigned protocol = 0;
  std::string name = {};
  std::string host = {};
  net::Address address = {};
  std::set<Role> roles = {};
  std::size_t workers = 0;
  unsigned version = 0;
  /// Where its modules put each Session type.
  std::map<std::string, Role> session_roles = {};
  bool is_leaving = false;
  std::map<WorkerId, unsigned> deaths = {};
  std::set<NodeId> unreachable = {};
  Handed handed = {};
  /// The halves of its moves that have failed, oldest first. They go after all its other shards.
  std::vector<Shards> stuck = {};
  /// The nodes that are leaving, and to which its workers no longer send calls.
  std::set<NodeId> seen_off = {};
  Asking asking = {};
  /// By the node that asked.
  std::map<NodeId, Answer> answers = {};
  /// A digest of the live settings that it has last tried, and why it does not run with them.
  std::uint64_t settings_tried = 0;
  std::optional<std::string> settings_failure = {};
  /// Filled in by its readers.
  LeaseId lease = 0;

  bool operator==(const Member&) const = default;
};

using Members = std::map<NodeId, Member>;

struct Table {
  std::string to_text() const;
  /// Throws if it is damaged, or in a later format.
  static Table from_text(std::string_view text);

  std::size_t count_of(NodeId node, Role role) const;
  bool owns_nothing(NodeId node) const;

  std::uint64_t epoch = 0;
  /// As in a ClusterView.
  std::uint64_t losses = 0;
  std::uint64_t last_move = 0;
  std::map<NodeId, MemberState> nodes = {};
  node::ShardOwners owners = node::no_owners();
  std::vector<ShardMove> moves = {};

  bool operator==(const Table&) const = default;
};

using LiveSettings = std::map<std::string, std::string>;

/// All of it at one revision.
struct Roster {
  /// What cannot be read is left out, and named in `fault`.
  static Roster read(const Entries& entries);

  Members members;
  Table table;
  /// 0 if there is no table yet.
  Revision table_revision = 0;
  LiveSettings settings;
  std::optional<std::string> fault;
};

inline constexpr std::string_view nodes_folder = "nodes/";
inline constexpr std::string_view table_key = "table";
inline constexpr std::string_view settings_folder = "settings/";

std::string to_text(const Member& member);

}  // namespace gyre::cluster
