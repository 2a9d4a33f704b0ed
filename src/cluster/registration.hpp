// Keys that are in etcd for as long as this process is alive and in touch with it. If their lease
// is lost, they are made again under a new one.
//
// Each write is on condition that none of the keys has changed since it was read, so one that lands
// late does nothing. That takes one key which stays for as long as the lease does, since etcd
// cannot tell a key that was erased from one that never was.
#pragma once

#include <functional>

#include <gyre/core/scope.hpp>

#include "cluster/etcd.hpp"
#include "cluster/outage.hpp"

namespace gyre::cluster {

class Registration {
 public:
  /// By whole key.
  using Keys = std::map<std::string, std::string>;

  /// They may call this object, but not destroy it.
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
  /// Gives the lease up, and takes a new one. `on_lease` is called before this returns.
  void start_over();
  /// Revokes the lease for good. Gives up after a second, and then it expires by itself.
  Step<> withdraw();

 private:
  /// An inherited lease is not, until it has been renewed.
  bool is_confirmed() const { return held_until_ != TimePoint(); }

  Step<> keep_lease();
  Step<TimePoint> take_or_renew();
  void set_lease(LeaseId lease, TimePoint held_until);
  Step<> keep_writing();
  Step<bool> write(LeaseId lease);
  Step<> keep_revoking(LeaseId lease);

  Etcd& etcd_;
  Duration time_to_live_;
  Hooks hooks_;
  LeaseId lease_ = 0;
  TimePoint held_until_;
  /// Given up, but not yet revoked. No other is taken until it is.
  LeaseId abandoned_ = 0;

  /// Every key that a write may have left in etcd.
  std::set<std::string> touched_;
  bool needs_writing_ = false;
  /// Whether a write may still be on its way, as that of the process before an upgrade may.
  bool is_in_doubt_ = true;

  Outage lease_outage_;
  Outage write_outage_;
  Scope renewing_;
  Scope writing_;
};

}  // namespace gyre::cluster
