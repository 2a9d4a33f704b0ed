// Keys that are in etcd for as long as this process is alive and in touch with it. If their lease
// is lost, they are made again under a new one.
#pragma once

#include <functional>

#include <gyre/core/scope.hpp>

#include "cluster/etcd.hpp"

namespace gyre::cluster {

class Registration {
 public:
  /// By whole key.
  using Keys = std::map<std::string, std::string>;

  struct Hooks {
    /// `lease` or `held_until` has changed.
    std::function<void()> on_lease;
    /// What there should be under this lease.
    std::function<Keys(LeaseId)> keys;
  };

  /// Goes on with the lease `inherited`, unless that is 0 or has expired. `etcd` outlives this.
  Registration(Loop& loop, Etcd& etcd, Duration time_to_live, LeaseId inherited, Hooks hooks);

  /// 0 before the first is granted, and from the news of a loss until the next.
  LeaseId lease() const { return lease_; }
  /// The lease cannot expire before then. It counts from the sending of the last good renewal.
  TimePoint held_until() const { return held_until_; }

  /// Soon asks for the keys, and writes the difference in one transaction, trying until it has.
  void refresh();
  /// Gives the lease up, and takes a new one.
  void start_over();
  /// Revokes the lease for good. Gives up after a second, and then it expires by itself.
  Step<> withdraw();

 private:
  LeaseId lease_ = 0;
  TimePoint held_until_;
};

}  // namespace gyre::cluster
