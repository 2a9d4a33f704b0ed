// How a client spreads its calls over several servers, and what it does when one fails or is slow.
// docs/policies.md describes each setting.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/core/time.hpp>

namespace gyre::net {

enum class Balance { least_loaded, round_robin, hash };

struct CallPolicy {
  /// Each is "host:port", which stands for all of the host's addresses, "unix:/path", or
  /// "etcd:NAME" for those that a cluster's etcd lists. Without any, the client's url is the one
  /// endpoint.
  std::vector<std::string> endpoints = {};
  Balance balance = Balance::least_loaded;
  /// How often a safe call may be sent in all, hedges included.
  unsigned attempts = 3;
  /// The retries and hedges that each call earns.
  double retry_budget = 0.2;
  /// A safe call that has no answer by then is sent to a second endpoint too.
  std::optional<Duration> hedge_after = {};
  /// Failures in a row. With 0, no endpoint is ever ejected.
  unsigned eject_after = 5;
  /// Until the first trial call. It doubles three times if they fail.
  Duration eject_for = std::chrono::seconds(1);
};

}  // namespace gyre::net
