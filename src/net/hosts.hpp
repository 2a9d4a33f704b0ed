// Names that a loop resolves by itself, each to one address with its own port.
#pragma once

#include <map>
#include <string>

#include <gyre/core/loop.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

/// A service of a Loop.
struct Hosts {
  explicit Hosts(Loop& /*loop*/) {}

  std::map<std::string, Address> addresses;
};

}  // namespace gyre::net
