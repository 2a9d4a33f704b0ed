// A node whose workers are loops of a World. It stands in for the master, and gives the same
// orders, which each worker takes in its own time.
#pragma once

#include <gyre/core/acceptor.hpp>

#include "node/worker.hpp"
#include "observe/totals.hpp"
#include "testing/world.hpp"

namespace gyre::simulated {

class Node {
 public:
  using Modules = std::vector<Module::Entry>;

  /// `document` has its state_dir and its workers. Clients reach it as `host`.
  Node(World& world, Loop& masters_loop, const std::string& host, reflect::Document document,
       Modules modules);

  unsigned owner_of(std::string_view key) const {
    return static_cast<unsigned>(table_.owner_of(slot_of(key)));
  }
  /// A worker on the master's loop that owns no slots, and is never started.
  node::Worker& outsider();

  void swap_to(Modules modules);
  bool move(std::string_view key, unsigned to);
  void kill(unsigned index);
  bool is_whole() const;

  metrics::Totals totals();

 private:
  struct Process {
    Process(Node& node, unsigned index);

    World::Runner runner;
    node::Worker worker;
  };

  /// A worker's place, and the timer that fills it again.
  struct Place : Timer {
    Place(Node& its_node, unsigned its_index) : node(its_node), index(its_index) {}
    void on_timer() override { node.replace(*this); }

    Node& node;
    unsigned index;
    std::shared_ptr<Process> process;
  };

  node::Worker::Setup setup_for(unsigned index, unsigned version, const Modules& modules) const;
  Place& place_at(unsigned index);
  void replace(Place& place);
  void pass(Descriptor client);
  void publish();
  /// Does nothing if the worker is down.
  static void order(Place& place, std::function<void(node::Worker&)> action);
  /// The same, and waits until it has been carried out, or the worker has died.
  void order_and_wait(Place& place, std::function<void(node::Worker&)> action);
  void wait_until(const std::function<bool()>& condition);

  World& world_;
  Loop& loop_;
  reflect::Document document_;
  node::NodeSettings settings_;
  node::RunFolder folder_;
  Modules modules_;
  unsigned version_ = 1;
  unsigned last_version_ = 1;
  Manifest manifest_;
  ShapeHistory history_;
  node::SlotTable table_;
  metrics::Totals retired_;
  std::deque<Place> places_;
  std::optional<node::Worker> outsider_;
  std::vector<Descriptor> unpassed_;
  std::optional<Acceptor> acceptor_;
};

}  // namespace gyre::simulated
