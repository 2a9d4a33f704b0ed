// The table [cluster] of gyre.toml.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include <gyre/core/time.hpp>
#include <gyre/net/address.hpp>
#include <gyre/net/tls.hpp>
#include <gyre/reflect/secret.hpp>

#include "app/slot.hpp"

namespace gyre::node {

/// Whether it is 0.0.0.0 or [::].
inline bool is_unspecified(const net::Address& address) {
  return !address.is_unix() && address.ip_bytes().find_first_not_of('\0') == std::string_view::npos;
}

inline bool is_on_this_machine(const net::Address& address) {
  return std::ranges::any_of(std::array{"127.0.0.0/8", "::1", "unix"}, [&](const char* network) {
    return net::Network::parse(network).contains(address);
  });
}

struct LinkTlsSettings {
  Path cert;
  Path key;
  Path ca;
};

struct ClusterSettings {
  /// URLs, between commas. Without it, the node is on its own.
  std::optional<std::string> etcd;
  std::optional<std::string> etcd_user;
  std::optional<Secret> etcd_password;
  net::TlsClientOptions etcd_tls;

  std::string name = "gyre";
  std::optional<std::string> node;
  std::set<Role> roles{all_roles.begin(), all_roles.end()};
  net::Address listen = net::Address::parse("127.0.0.1:0");
  std::optional<std::string> advertise;
  std::optional<LinkTlsSettings> tls;
  Duration lease = std::chrono::seconds(10);
};

}  // namespace gyre::node
