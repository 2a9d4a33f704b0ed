// A copy of the keys under a prefix, which follows etcd through outages and compactions. It only
// ever shows what etcd held at one revision.
#pragma once

#include <functional>

#include <gyre/core/scope.hpp>

#include "cluster/etcd.hpp"
#include "cluster/outage.hpp"

namespace gyre::cluster {

class Mirror {
 public:
  /// `on_change` follows the first listing, and each change after it. It must not destroy this.
  /// `etcd` outlives this.
  Mirror(Loop& loop, Etcd& etcd, std::string prefix, std::function<void()> on_change);

  /// Whether the first listing has come.
  bool is_filled() const { return is_filled_; }
  const Entries& entries() const { return entries_; }

 private:
  Step<> keep_following();
  Step<> list();
  Step<> follow(gateway::Watch& watch);
  Step<bool> is_up_to_date(gateway::Member& member);

  Etcd& etcd_;
  std::string prefix_;
  std::function<void()> on_change_;
  bool is_filled_ = false;
  Entries entries_;
  /// One at which etcd held just these entries.
  Revision revision_ = 0;
  Outage outage_;
  Scope following_;
};

}  // namespace gyre::cluster
