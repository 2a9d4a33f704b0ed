// The service as one worker runs it: the modules, the HTTP server and the links to the other
// workers. It uses nothing that is process-wide, so a test can run several on one loop.
#pragma once

#include <functional>
#include <optional>

#include "app/runtime.hpp"
#include "http/server.hpp"
#include "node/node_settings.hpp"
#include "node/peers.hpp"

namespace gyre::node {

class Worker {
 public:
  struct Setup {
    /// Both outlive the worker.
    reflect::Document& document;
    const NodeSettings& settings;
    std::vector<Module> modules;
    unsigned index = 0;
    std::function<void()> on_connection_closed = [] {};
  };

  /// Loads the modules, and checks them against the settings. Throws one line.
  Worker(Loop& loop, Setup setup);
  ~Worker();

  /// Opens this worker to the others' calls. `folder` outlives it.
  void join(const RunFolder& folder, SlotTable slots);

  /// Every worker has joined, so the modules' background work can begin.
  void start() { runtime_.background().start(); }

  void serve(Descriptor socket) { server_.serve(std::move(socket)); }

  /// The first stage of stopping, in which other workers' calls are still served.
  void drain();
  bool is_drained();

  /// The second stage, once every worker has drained: Sessions run their `on_idle`.
  void close_sessions();
  bool are_sessions_quiet();

  Runtime& runtime() { return runtime_; }
  std::size_t connection_count() const { return server_.connection_count(); }

 private:
  Loop& loop_;
  Runtime runtime_;
  std::optional<Peers> peers_;
  http::Server server_;
};

}  // namespace gyre::node
