// What `gyre status` shows.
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
};

}  // namespace gyre::node
