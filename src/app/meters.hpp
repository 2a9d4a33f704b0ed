// Gyre's metrics of Cmds, Sessions, Caches and Chains. docs/metrics.md lists them.
#pragma once

#include "observe/registry.hpp"

namespace gyre::meters {

using metrics::Definition;
using enum metrics::Kind;

inline constexpr std::size_t most_cmds = 10'000;

inline constexpr Definition cmd_seconds{.kind = histogram,
                                        .name = "gyre_cmd_seconds",
                                        .help = "How long Cmds took.",
                                        .labels = {"protocol", "cmd"},
                                        .most_series = most_cmds};
inline constexpr Definition cmd_failures{.kind = counter,
                                         .name = "gyre_cmd_failures_total",
                                         .help = "Errors that left a Cmd or one of its guards.",
                                         .labels = {"protocol", "cmd", "code"},
                                         .most_series = most_cmds};

inline constexpr Definition sessions{gauge, "gyre_sessions", "Sessions in memory.", {"type"}};
inline constexpr Definition session_bytes{gauge, "gyre_session_bytes",
                                          "The memory that Sessions take."};
inline constexpr Definition session_calls{
    counter, "gyre_session_calls_total", "Session methods that have begun.", {"type"}};
inline constexpr Definition mailbox_calls{
    gauge, "gyre_mailbox_calls", "Session calls that are waiting or running.", {"type"}};
inline constexpr Definition mailbox_refusals{
    counter, "gyre_mailbox_refusals_total", "Session calls that met a full mailbox.", {"type"}};

inline constexpr Definition cache_lookups{
    counter, "gyre_cache_lookups_total", "Reads of a Cache.", {"cache", "result"}};
inline constexpr Definition cache_failures{
    counter, "gyre_cache_failed_loads_total", "Loads of a Cache that failed.", {"cache"}};
inline constexpr Definition cache_bytes{
    gauge, "gyre_cache_bytes", "The memory that a Cache takes.", {"cache"}};

inline constexpr Definition chain_seconds{
    histogram, "gyre_chain_seconds", "How long runs of a Chain took.", {"chain", "variant"}};
inline constexpr Definition chain_degraded{counter,
                                           "gyre_chain_degraded_total",
                                           "Runs of a Chain in which a stage was late or failed.",
                                           {"chain", "variant", "result"}};
inline constexpr Definition stage_seconds{histogram,
                                          "gyre_stage_seconds",
                                          "How long a Chain's stages took.",
                                          {"chain", "variant", "stage"}};
inline constexpr Definition stage_failures{counter,
                                           "gyre_stage_failures_total",
                                           "Stages that were late or failed.",
                                           {"chain", "variant", "stage", "outcome"}};

}  // namespace gyre::meters
