// Gyre's metrics of the node and its workers. docs/metrics.md lists them.
#pragma once

#include "observe/registry.hpp"

namespace gyre::node::meters {

using metrics::Definition;
using enum metrics::Kind;

inline constexpr Definition connections{gauge, "gyre_connections", "Clients' open connections."};
inline constexpr Definition accepted{counter, "gyre_connections_accepted_total",
                                     "Connections that workers have been given."};
inline constexpr Definition loop_lag{
    histogram, "gyre_loop_lag_seconds",
    "How long the loops' turns took, which is how long new input had to wait."};
inline constexpr Definition stalls{counter, "gyre_stalls_total",
                                   "Turns of a loop that ran for longer than stall_after."};
inline constexpr Definition workers{gauge, "gyre_workers", "Workers that are serving."};
inline constexpr Definition restarts{counter, "gyre_worker_restarts_total",
                                     "Workers that have died or hung."};
inline constexpr Definition version{gauge, "gyre_version", "The number of the modules' version."};
inline constexpr Definition changes{counter,
                                    "gyre_changes_total",
                                    "Reloads, rollbacks, scalings and upgrades.",
                                    {"change", "result"}};
inline constexpr Definition cluster_nodes{gauge, "gyre_cluster_nodes",
                                          "The nodes that this one knows of."};
inline constexpr Definition cluster_slots{
    gauge, "gyre_cluster_slots", "The slots that this node owns.", {"role"}};
inline constexpr Definition swap_pause{
    histogram, "gyre_swap_pause_seconds",
    "The longest that each swap has kept a worker from serving."};

}  // namespace gyre::node::meters
