// Accepts connections in the master, and passes each turn's batch to the least loaded workers.
// While no worker can take one it does not accept, and clients wait in the kernel's backlog.
//
// With accept = "reuseport" there is a socket for each worker, which accepts on it. The master
// then accepts on one only while its worker is away, for the others to serve.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include <gyre/core/acceptor.hpp>

#include "node/child.hpp"
#include "node/node_settings.hpp"

namespace gyre::node {

class Dispatcher : private Task {
 public:
  /// Opens the listeners, or throws. `children` outlives the dispatcher.
  Dispatcher(Loop& loop, const NodeSettings& settings, std::deque<Child>& children);

  const net::Address& address() const { return address_; }

  /// The socket on which that worker accepts, or -1.
  int listener_for(const Child& child) const;

  /// Call when a worker's state or load has changed.
  void reconsider();

  /// Passes on the clients that have already connected, closes the listeners, and calls `then`.
  void finish(std::function<void()> then);

 private:
  void on_turn() override;
  void pass_waiting();
  void let_clients_gather(std::size_t last_batch_size);

  Loop& loop_;
  std::deque<Child>& children_;
  bool is_shared_;
  net::Address address_;
  std::deque<Acceptor> acceptors_;
  std::vector<Descriptor> waiting_;
  TimePoint last_batch_at_;
  TimePoint no_nap_before_;
  unsigned idle_naps_ = 0;
};

}  // namespace gyre::node
