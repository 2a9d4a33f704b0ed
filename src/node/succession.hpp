// What a master passes to the binary that it re-executes. Numbers that are descriptors stay open
// across the exec.
#pragma once

#include <array>

#include "node/certificates.hpp"
#include "node/dispatcher.hpp"
#include "node/own_program.hpp"
#include "node/release.hpp"
#include "observe/totals.hpp"

namespace gyre::node {

struct Succession {
  struct OfCrew {
    TlsBundle tls;
    std::array<int, 2> drained;
    std::array<int, 2> closed;
    SlotTable table;
    Dispatcher::Saved dispatcher;
    std::vector<Child::Saved> children = {};
    metrics::Totals retired_metrics = {};
    std::map<WorkerId, unsigned> deaths = {};
  };

  struct OfCluster {
    /// For links from other nodes.
    int socket;
    std::int64_t lease;
    Clock::rep serves_until;
    ClusterView view;
  };

  /// Replaces this process with `program`, as `gyre resume`. It returns only by throwing.
  [[noreturn]] void execute(const std::string& program) const;
  static Succession read(const Descriptor& file);

  OfCrew crew;
  int folder;
  /// The connection of the `gyre upgrade` that is waiting for an answer.
  int client;
  /// The admin listener, or -1.
  int admin;
  std::int64_t uptime_seconds;
  unsigned release;
  Source source;
  std::string document;
  Manifest manifest;
  ShapeHistory history;
  std::vector<std::string> changes;
  std::optional<OfCluster> cluster;
};

}  // namespace gyre::node
