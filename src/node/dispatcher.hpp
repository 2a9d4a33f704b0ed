// Accepts connections in the master, and passes each turn's batch to the least loaded workers.
// While none can take one, or the node is at its cap, it does not accept, and clients wait in the
// kernel's backlog.
//
// A listener that is shared out has a socket for each worker, which takes input from it. The master
// accepts on one only while its worker is away, for the others to serve.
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
  /// Opens the listeners, or throws. The arguments outlive the dispatcher.
  Dispatcher(Loop& loop, const NodeSettings& settings, const std::vector<Listener>& listeners,
             std::deque<Child>& children);

  /// With the port that was taken.
  const net::Address& address(std::size_t listener) const { return addresses_.at(listener); }

  /// That worker's socket for each listener that is shared out, in order.
  std::vector<int> sockets_for(const Child& child) const;

  /// Call when a worker's state or load has changed.
  void reconsider();

  /// Passes on the clients that have already connected, closes the listeners, and calls `then`.
  void finish(std::function<void()> then);

 private:
  struct Port {
    Port(Dispatcher& dispatcher, Descriptor socket, std::size_t of,
         std::optional<unsigned> for_worker);

    Acceptor acceptor;
    std::size_t listener;
    std::optional<unsigned> worker;
  };

  void open(std::size_t index);
  void admit(std::size_t listener, Descriptor socket);
  void on_turn() override;
  void pass_waiting();
  bool pass_round();
  bool has_room(const Child& child) const;
  std::uint64_t room_in_node() const;
  void let_clients_gather(std::size_t last_batch_size);
  void warn_now_and_then(std::string_view message, std::uint64_t limit);

  Loop& loop_;
  const NodeSettings& settings_;
  const std::vector<Listener>& listeners_;
  std::deque<Child>& children_;
  std::vector<net::Address> addresses_;
  std::deque<Port> ports_;
  std::deque<Arrival> waiting_;
  ClientCounts waiting_by_client_;
  TimePoint last_batch_at_;
  TimePoint no_nap_before_;
  unsigned idle_naps_ = 0;
  TimePoint no_warning_before_;
};

}  // namespace gyre::node
