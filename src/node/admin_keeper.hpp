// The master's side of the admin listener. It holds the socket, and keeps a process that serves it,
// so that it answers while every worker is stuck, and the master reads no client's bytes.
#pragma once

#include <gyre/core/loop.hpp>

#include "node/own_program.hpp"
#include "node/release.hpp"

namespace gyre::node {

class AdminKeeper : private Timer {
 public:
  /// The order of the descriptors in the process's launch message.
  enum Index : std::size_t { document, run_folder, socket };

  /// Opens the socket, unless one is inherited. Throws one line. The references outlive it.
  AdminKeeper(Loop& loop, const RunFolder& folder, const Release& release, Descriptor inherited);
  ~AdminKeeper() override { end_process(); }

  int descriptor() const { return socket_.number(); }
  net::Address address() const { return net::Address::local_of(socket_.number()); }

  /// Call on SIGCHLD.
  void reap();
  /// Before an exec. If that fails, the process is soon started again.
  void end_process();

 private:
  void on_timer() override;

  Loop& loop_;
  const RunFolder& folder_;
  const Release& release_;
  Descriptor socket_;
  std::optional<Spawned> process_;
};

}  // namespace gyre::node
