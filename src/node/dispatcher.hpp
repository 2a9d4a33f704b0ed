// Accepts connections in the master, and passes each turn's batch to the least loaded workers.
// While none can take one, or the node is at its cap, it does not accept, and clients wait in the
// kernel's backlog.
//
// A listener that is shared out has a socket for each worker, which takes input from it. The master
// accepts on one only while its worker is away, for the others to serve.
#pragma once

#include <deque>
#include <list>
#include <vector>

#include <gyre/core/acceptor.hpp>
#include <gyre/core/step.hpp>

#include "node/child.hpp"
#include "node/node_settings.hpp"

namespace gyre::node {

class Dispatcher : private Task {
 public:
  struct Saved {
    struct Port {
      int socket;
      std::size_t listener;
      std::optional<unsigned> worker;
    };
    struct Waiting {
      int socket;
      int unread;
      Label label;
    };

    std::vector<Port> ports;
    std::vector<Waiting> waiting;
  };

  /// The arguments outlive the dispatcher, and it follows their changes.
  Dispatcher(Loop& loop, const NodeSettings& settings, const SlotTable& table,
             const std::vector<Listener>& listeners, std::list<Child>& children)
      : loop_(loop),
        settings_(settings),
        table_(table),
        listeners_(listeners),
        children_(children) {}

  /// Opens the listeners, or throws.
  void open();
  void restore(const Saved& saved);
  Saved save() const;

  /// With the port that was taken.
  const net::Address& address(std::size_t listener) const { return addresses_.at(listener); }

  /// That worker's socket for each listener that is shared out, in order. It opens any that is new.
  std::vector<int> sockets_for(unsigned worker);
  /// For the workers that are gone for good. Their TCP sockets stay, since closing one would reset
  /// the clients in its backlog.
  void close_datagram_sockets_from(unsigned worker);

  /// A connection that is leaving a worker.
  void take(Arrival arrival);

  /// Call when a worker's state or load has changed.
  void reconsider();

  /// While it is held, clients wait in the backlog.
  void hold(bool is_held);
  bool is_at_rest();

  /// Passes on the clients that have already connected, and closes the listeners.
  Step<> finish();

 private:
  struct Port {
    Port(Dispatcher& dispatcher, Descriptor socket, std::size_t of,
         std::optional<unsigned> for_worker);

    Acceptor acceptor;
    std::size_t listener;
    std::optional<unsigned> worker;
  };

  void admit(std::size_t listener, Descriptor socket);
  void on_turn() override;
  void pass_waiting();
  bool pass_round();
  bool has_room(const Child& child) const;
  std::uint64_t room_in_worker() const {
    return settings_.connections_per_worker(table_.worker_count);
  }
  std::uint64_t node_cap() const;
  std::uint64_t room_in_node() const;
  void let_clients_gather(std::size_t last_batch_size);
  void warn_now_and_then(std::string_view message, std::uint64_t limit);

  Loop& loop_;
  const NodeSettings& settings_;
  const SlotTable& table_;
  const std::vector<Listener>& listeners_;
  std::list<Child>& children_;
  std::vector<net::Address> addresses_;
  std::list<Port> ports_;
  bool is_held_ = false;
  std::deque<Arrival> waiting_;
  ClientCounts waiting_by_client_;
  TimePoint last_batch_at_;
  TimePoint no_nap_before_;
  unsigned idle_naps_ = 0;
  TimePoint no_warning_before_;
};

}  // namespace gyre::node
