// The top level of gyre.toml.
#pragma once

#include <optional>
#include <vector>

#include <gyre/core/loop.hpp>
#include <gyre/net/address.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/document.hpp>
#include <gyre/reflect/units.hpp>

#include "http/limits.hpp"

namespace gyre::node {

enum class Accept { master, reuseport };

/// All that a command needs to find a running node.
struct Whereabouts {
  Path state_dir{"state"};
};

struct NodeSettings {
  std::vector<Path> modules;
  std::optional<net::Address> listen;
  std::optional<unsigned> workers;
  Path state_dir = Whereabouts{}.state_dir;
  Io io = Io::auto_;
  Accept accept = Accept::master;
  /// For the whole node.
  std::optional<ByteSize> session_memory;
  Duration start_timeout = std::chrono::seconds(60);
  Duration hang_timeout = std::chrono::seconds(10);
  Duration drain_timeout = std::chrono::seconds(30);
  http::Limits http;
  log::Options log;

  /// Checks the values, and fills in each optional one from the machine. Throws one line.
  static NodeSettings read(reflect::Document& document);
};

}  // namespace gyre::node
