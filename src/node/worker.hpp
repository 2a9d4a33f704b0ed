// The service as one worker runs it: the modules, the connections and the links to the other
// workers. It uses nothing that is process-wide, so a test can run several on one loop.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "app/binding.hpp"
#include "app/runtime.hpp"
#include "net/queue_gauge.hpp"
#include "node/certificates.hpp"
#include "node/node_settings.hpp"
#include "node/peers.hpp"

namespace gyre::node {

class Worker {
 public:
  struct Setup {
    /// The first two outlive the worker.
    reflect::Document& document;
    const NodeSettings& settings;
    std::vector<Module> modules;
    TlsBundle tls;
    unsigned index = 0;
    net::Connections::OnClosed on_connection_closed = {};
  };

  /// Loads the modules, and checks them against the settings. Throws one line.
  Worker(Loop& loop, Setup setup);
  ~Worker();

  /// Opens this worker to the others' calls. `folder` outlives it.
  void join(const RunFolder& folder, SlotTable slots);

  /// Every worker has joined, so the modules' background work can begin.
  void start() { runtime_.background().start(); }

  /// `listener` is an index of `NodeSettings::listeners()`. A UDP listener's socket is served too.
  void serve(std::size_t listener, Descriptor socket);

  void reload_certificates(const TlsBundle& tls);

  /// The first stage of stopping, in which other workers' calls are still served.
  void drain();
  bool is_drained();
  /// Resets the connections that are left, and cancels the background work.
  void cut_off();

  /// The second stage, once every worker has drained: Sessions run their `on_idle`.
  void close_sessions();
  bool are_sessions_quiet();

  Runtime& runtime() { return runtime_; }
  std::size_t connection_count() const { return connections_.size(); }

 private:
  struct Entrance {
    Listener listener;
    net::ListenOptions options;
    Terms terms;
    Binding* binding;
  };

  void make_bindings(const Setup& setup);
  void add_entrance(const Listener& listener, const Setup& setup);
  void check_all_reachable(const reflect::Document& document) const;

  Loop& loop_;
  net::QueueGauge gauge_;
  Runtime runtime_;
  std::optional<Peers> peers_;
  std::map<std::string, std::unique_ptr<Binding>> bindings_;
  std::vector<Entrance> entrances_;
  net::Connections connections_;
};

}  // namespace gyre::node
