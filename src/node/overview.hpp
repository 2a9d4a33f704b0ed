// The node at a glance, for the console and `gyre top`.
#pragma once

#include "app/hot_keys.hpp"
#include "node/status.hpp"
#include "observe/remarks.hpp"

namespace gyre::node {

/// Rates and latencies are of the last second or so. Times are in seconds.
struct Overview {
  struct Load {
    double per_second = 0;
    double failures_per_second = 0;
    double p50 = 0;
    double p99 = 0;
    double total = 0;
  };
  struct Cmd {
    std::string protocol;
    std::string route;
    Load load;
  };
  struct Module {
    std::string path;
    std::string build_id;
  };

  Status status;
  /// Milliseconds since 1970.
  std::int64_t time = 0;
  Load load = {};
  double lag_p99 = 0;
  double stall_count = 0;
  /// The busiest of those that have run, first.
  std::vector<Cmd> cmds = {};
  /// The share of its time that each of the status's workers has been busy.
  std::vector<double> busy = {};
  std::vector<Module> modules = {};
  /// With their calls a second.
  std::vector<HotKey> hot_keys = {};
  // The latest, first.
  std::vector<log::Remark> errors = {};
  std::vector<log::Remark> stalls = {};
};

}  // namespace gyre::node
