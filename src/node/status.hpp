// What `gyre status` and `gyre cluster status` show.
#pragma once

#include "node/child.hpp"

namespace gyre::node {

enum class NodeState { starting, serving, stopping };

struct Status {
  struct Listener {
    std::string name;
    std::string address;
    std::string protocol;
    bool tls;
  };

  struct Worker {
    unsigned index;
    int pid;
    Child::State state;
    std::string io;
    std::uint64_t connections;
    std::uint64_t sessions;
    std::uint64_t session_bytes;
    unsigned restarts;
    unsigned slots;
    unsigned version;
    std::uint64_t loaded_versions;
  };

  NodeState state;
  int pid;
  std::int64_t uptime_seconds;
  unsigned version;
  std::vector<Listener> listeners;
  std::vector<Worker> workers;
  /// In a cluster: whether it may serve Sessions.
  std::optional<bool> holds_lease = {};
};

enum class MemberState { serving, leaving, isolated };

struct ClusterStatus {
  struct Node {
    std::string name;
    std::string address;
    std::set<Role> roles;
    MemberState state;
    bool is_leader;
    std::size_t workers;
    unsigned version;
    std::optional<std::string> settings_failure;
    /// By role.
    std::map<std::string, std::size_t> slots = {};
  };

  std::string name;
  bool holds_lease;
  /// No slot is moving, or due to.
  bool is_settled;
  std::vector<Node> nodes = {};
  std::map<std::string, std::string> settings = {};
};

}  // namespace gyre::node
