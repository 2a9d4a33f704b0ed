// The control socket, by which the `gyre` command reaches the master. A client sends one line of
// JSON, a Request, and reads a Reply to the end of the stream.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/child.hpp"
#include "node/release.hpp"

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

struct Request {
  enum class Verb { status, stop, reload, rollback, scale, upgrade };

  Verb verb;
  std::optional<Source> source = {};
  unsigned workers = 0;
  std::optional<std::string> program = {};
};

struct Reply {
  std::optional<std::string> failure = {};
  std::vector<std::string> lines = {};
  std::optional<Status> status = {};
};

/// Unlike ordinary JSON, it can hold a message or a path that is not UTF-8.
std::string encode(const Reply& reply);

/// Blocks for the reply. Nothing if no master is listening.
std::optional<Reply> ask_master(const RunFolder& folder, const Request& request);

}  // namespace gyre::node
