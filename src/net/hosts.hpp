// Names that a loop resolves by itself.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <gyre/core/loop.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

/// A service of a Loop.
struct Hosts {
  explicit Hosts(Loop& /*loop*/) {}

  /// Each has its own port.
  std::map<std::string, Address> addresses;
  /// The "host:port" of each server that etcd lists under a name. Nothing outside a cluster.
  std::optional<std::map<std::string, std::vector<std::string>>> listed;
};

}  // namespace gyre::net
