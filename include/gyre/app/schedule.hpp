// When a scheduled Cmd runs, and where.
#pragma once

#include <optional>

#include <gyre/app/role.hpp>
#include <gyre/core/time.hpp>

namespace gyre {

enum class Per { worker, node, cluster };

/// The table [schedule.<name>] in gyre.toml overrides these.
struct Schedule {
  /// It runs at whole multiples of this since 1970, so a restart or a swap does not put it off.
  Duration every{0};
  /// Each tick runs once for each of these.
  Per per = Per::cluster;
  /// By default `every`, and 30 seconds at least.
  std::optional<Duration> time_limit = {};
  /// In a cluster, only nodes with this role run it.
  std::optional<Role> role = {};
};

}  // namespace gyre
