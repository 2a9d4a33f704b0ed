// The node's listeners: the main one, from the top level of gyre.toml, and each [listener.NAME].
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/core/time.hpp>
#include <gyre/net/address.hpp>
#include <gyre/net/tls.hpp>

#include "app/route_by.hpp"

namespace gyre::node {

struct ListenerSettings {
  std::optional<net::Address> listen;
  /// By default, the listener's own name.
  std::optional<std::string> protocol;
  bool udp = false;
  std::optional<net::TlsServerOptions> tls;
  std::vector<net::Network> proxy_from;
  std::optional<RouteBy> route_by;
  std::optional<Duration> idle_timeout;
  std::optional<Duration> request_timeout;
};

/// With `listen` and `protocol` set.
struct Listener : ListenerSettings {
  /// Empty for the main one.
  std::string name;
  /// Whether each worker takes input from a socket of its own, and not from the master.
  bool is_shared_out = false;

  /// The dotted key of one of its settings.
  std::string key(std::string_view setting) const {
    return (name.empty() ? "" : "listener." + name + ".") + std::string(setting);
  }
};

}  // namespace gyre::node
