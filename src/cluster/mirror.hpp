// A copy of the keys under a prefix, which follows etcd through outages and compactions. It only
// ever shows what etcd held at one revision.
#pragma once

#include <functional>

#include <gyre/core/scope.hpp>

#include "cluster/etcd.hpp"

namespace gyre::cluster {

class Mirror {
 public:
  /// `on_change` follows the first listing, and each change after it. `etcd` outlives this.
  Mirror(Loop& loop, Etcd& etcd, std::string prefix, std::function<void()> on_change);

  /// Whether the first listing has come.
  bool is_filled() const { return is_filled_; }
  const Entries& entries() const { return entries_; }

 private:
  bool is_filled_ = false;
  Entries entries_;
};

}  // namespace gyre::cluster
