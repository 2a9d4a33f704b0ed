// The control socket, by which `gyre status` and `gyre stop` reach the master. A client sends one
// line, the command's name, and reads the answer to the end of the stream.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <gyre/core/acceptor.hpp>
#include <gyre/net/connection.hpp>

#include "node/child.hpp"
#include "node/run_folder.hpp"

namespace gyre::node {

enum class NodeState { starting, serving, stopping };

/// The answer to "status", as JSON.
struct Status {
  struct Worker {
    unsigned index;
    int pid;
    Child::State state;
    std::string io;
    std::uint64_t connections;
    std::uint64_t sessions;
    std::uint64_t session_bytes;
    unsigned restarts;
  };

  struct Listener {
    std::string name;
    std::string address;
    std::string protocol;
    bool tls;
  };

  NodeState state;
  int pid;
  std::int64_t uptime_seconds;
  std::vector<Listener> listeners;
  std::vector<Worker> workers;
};

class ControlServer final : private net::Protocol {
 public:
  using Answer = std::function<std::string(std::string_view command)>;

  ControlServer(Loop& loop, const RunFolder& folder, Answer answer);

 private:
  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;

  Answer answer_;
  net::Connections connections_;
  Acceptor acceptor_;
};

/// Blocks for the answer. Nothing if no master is listening.
std::optional<std::string> ask_master(const RunFolder& folder, std::string_view command);

}  // namespace gyre::node
