// This node's place in etcd: its own record, and its copy of everything else there.
#pragma once

#include <gyre/core/wait_queue.hpp>

#include "cluster/mirror.hpp"
#include "cluster/records.hpp"
#include "cluster/registration.hpp"
#include "node/cluster_settings.hpp"

namespace gyre::cluster {

class Seat {
 public:
  using Listed = std::map<std::string, std::vector<std::string>>;

  /// `on_change` follows any news from etcd. Throws if the settings are at fault.
  Seat(Loop& loop, const node::ClusterSettings& settings, std::function<void()> on_change);

  /// Begins to follow etcd.
  void watch();
  /// From now on its record is there, and so are its offers.
  void take(LeaseId inherited = 0);
  Step<> withdraw();

  Etcd& etcd() { return etcd_; }
  /// The whole key, for one of the cluster's own.
  std::string key(std::string_view name) const { return prefix_ + std::string(name); }
  std::string own_key() const;

  bool is_informed() const { return cluster_ && cluster_->is_filled() && services_->is_filled(); }
  const Roster& roster() const { return roster_; }
  const Listed& listed() const { return listed_; }
  /// 0 unless its record is there under its present lease.
  NodeId self() const;
  LeaseId lease() const { return registration_ ? registration_->lease() : 0; }
  TimePoint held_until() const { return registration_ ? registration_->held_until() : TimePoint(); }

  /// Change these two, and then publish them.
  Member record;
  /// The "host:port" that it is listed with, by name.
  std::map<std::string, std::string> offers;
  void publish();

  /// The condition is tried after any news from etcd.
  Step<> until(std::function<bool()> condition);

 private:
  Registration::Keys keys_under(LeaseId lease) const;
  void read_cluster();
  void read_services();
  void announce();

  Loop& loop_;
  std::string prefix_;
  Duration time_to_live_;
  std::function<void()> on_change_;
  Etcd etcd_;
  Roster roster_;
  Listed listed_;
  /// The last lease under which its record has been seen.
  LeaseId seen_under_ = 0;
  WaitQueue waiters_;
  std::optional<Mirror> cluster_;
  std::optional<Mirror> services_;
  std::optional<Registration> registration_;
};

}  // namespace gyre::cluster
