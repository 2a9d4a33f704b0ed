// The top level of gyre.toml.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include <gyre/core/loop.hpp>
#include <gyre/net/address.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/document.hpp>
#include <gyre/reflect/units.hpp>

#include "grpc/limits.hpp"
#include "http/limits.hpp"
#include "node/cluster_settings.hpp"
#include "node/listeners.hpp"
#include "node/trace_settings.hpp"
#include "sql/store_options.hpp"

namespace gyre::node {

enum class Accept { master, reuseport };

/// All that a command needs to find a running node.
struct Whereabouts {
  Path state_dir{"state"};
};

struct OffloadSettings {
  /// By default, the cores' share for one worker.
  std::optional<unsigned> threads;
  unsigned blocking_threads = LoopOptions{}.blocking_threads;
  unsigned queue = LoopOptions{}.offload_queue;
};

struct SnapshotSettings {
  Path file;
};

struct AdminSettings {
  std::optional<net::Address> listen;
  std::optional<Secret> token;
};

struct NodeSettings {
  std::vector<Path> modules;
  std::map<std::string, SnapshotSettings> snapshot;
  std::optional<net::Address> listen;
  std::optional<net::TlsServerOptions> tls;
  std::vector<net::Network> proxy_from;
  std::optional<RouteBy> route_by;
  std::map<std::string, ListenerSettings> listener;
  std::optional<unsigned> workers;
  Path state_dir = Whereabouts{}.state_dir;
  Io io = Io::auto_;
  Accept accept = Accept::master;
  /// For the whole node.
  std::optional<ByteSize> session_memory;
  std::optional<std::uint64_t> max_connections;
  std::optional<unsigned> max_connections_per_address;
  Duration max_queue_delay = std::chrono::seconds(1);
  Duration start_timeout = std::chrono::seconds(60);
  Duration hang_timeout = std::chrono::seconds(10);
  Duration stall_after = std::chrono::milliseconds(100);
  Duration drain_timeout = std::chrono::seconds(30);
  Duration stop_delay{0};
  http::Limits http;
  grpc::Limits grpc;
  log::Options log;
  TraceSettings trace;
  AdminSettings admin;
  OffloadSettings offload;
  sql::StoreOptions durable;
  ClusterSettings cluster;

  /// Checks the values, and fills in from the machine those whose default depends on it. Throws one
  /// line.
  static NodeSettings read(reflect::Document& document);

  std::vector<Listener> listeners() const;
  /// Its share of `max_connections`, as far as the limit on descriptors allows.
  std::uint64_t connections_per_worker(unsigned worker_count) const;
  LoopOptions loop_options() const;

  /// How long Sessions have for their `on_idle`, after the drain.
  Duration hooks_timeout() const {
    return std::max<Duration>(drain_timeout, std::chrono::seconds(1));
  }
  Duration longest_stop() const {
    return drain_timeout > forever / 2 ? forever : drain_timeout + hooks_timeout();
  }
};

}  // namespace gyre::node
