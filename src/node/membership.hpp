// The seam by which a master takes part in a cluster.
#pragma once

#include <functional>
#include <memory>

#include <gyre/core/semaphore.hpp>

#include "node/control.hpp"
#include "node/swapper.hpp"

namespace gyre::node {

class Membership {
 public:
  /// What it has of its master, all of which outlives it.
  struct Premises {
    Crew& crew;
    Swapper& swapper;
    Mutex& one_change;
    /// Takes that lock itself.
    std::function<Step<Reply>(Request)> change;
  };
  /// Opens the socket for links, or takes the place of the last master's. Throws one line.
  using Maker = std::unique_ptr<Membership> (*)(Premises, std::optional<Succession::OfCluster>);

  virtual ~Membership() = default;

  // Both throw one line if the node cannot start.
  /// Before the first workers start, which then have the live settings.
  virtual Step<> prepare() = 0;
  /// Once they serve. Ends when the node is in the table.
  virtual Step<> join() = 0;
  /// In place of both, after an upgrade.
  virtual void resume() = 0;

  /// Hands the node's slots over, as far as that can be done in time.
  virtual Step<> leave() = 0;
  /// Once the workers have ended.
  virtual Step<> withdraw() = 0;

  /// Whether the node is in the table, with a lease that cannot have expired.
  virtual bool holds_lease() const = 0;
  virtual ClusterStatus status() const = 0;
  /// For the verbs after `upgrade`.
  virtual Step<Lines> carry_out(Request request) = 0;

  virtual Succession::OfCluster save() const = 0;
};

}  // namespace gyre::node
