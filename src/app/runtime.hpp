// What a worker has for its modules that outlasts their versions: its Sessions, its Resources, and
// the way to other workers.
#pragma once

#include <map>
#include <set>

#include <gyre/core/semaphore.hpp>

#include "app/cluster.hpp"
#include "app/posted_call.hpp"
#include "app/resource.hpp"
#include "app/served_calls.hpp"
#include "app/session_host.hpp"

namespace gyre {

class CacheTable;
class Feeds;
struct Cmd;
struct CmdMeter;

class Runtime {
 public:
  struct Setup {
    unsigned worker_index;
    unsigned worker_count;
    std::string state_dir;
    Keeper::StoreMaker make_store;
  };

  Runtime(Loop& loop, Setup setup);
  ~Runtime();

  Loop& loop() const { return sessions_.loop(); }
  SessionHost& sessions() { return sessions_; }
  unsigned worker_index() const { return setup_.worker_index; }
  const std::string& state_dir() const { return setup_.state_dir; }

  /// Without a transport, every Session is local.
  void set_transport(Transport* transport) { transport_ = transport; }
  bool is_local(Slot slot) const { return transport_ == nullptr || transport_->is_local(slot); }
  bool is_member() const { return transport_ == nullptr || transport_->is_member(); }
  void on_new_table(unsigned worker_count);
  /// Of this node, by its id here.
  void on_worker_lost(WorkerId worker);
  /// Its id in the cluster.
  WorkerId worker_id() const {
    return in_cluster(node_id(), transport_ != nullptr ? transport_->self() : 0);
  }
  WorkerId owner_of(Slot slot) const {
    return transport_ != nullptr ? transport_->owner_of(slot) : 0;
  }

  /// Without a cluster, this node has every role and every shard.
  void set_cluster(Cluster* cluster) { cluster_ = cluster; }
  Cluster* cluster() const { return cluster_; }
  NodeId node_id() const { return cluster_ != nullptr ? cluster_->self() : 0; }
  bool has_role(std::optional<Role> role) const {
    return cluster_ == nullptr || !role || cluster_->has_role(*role);
  }

  /// Makes the version the present one.
  void adopt(const Version& version);
  /// Every worker is up, and this one has its present version.
  void start();

  Feeds& feeds() { return *feeds_; }
  PostedCalls& posted_calls() { return posted_calls_; }

  /// Takes a call to its owner. Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome) {
    if (cluster_ != nullptr) [[unlikely]] {
      if (const std::optional<Role> role = sessions_.role_of(call.type)) {
        return cluster_->submit(*role, call, outcome);
      }
    }
    return transport_ != nullptr ? transport_->submit(call, outcome)
                                 : sessions_.submit(call, outcome);
  }

  /// The same, for a call that has come to this worker.
  HeldCall* take(const Call& call, Outcome& outcome) {
    return call.purpose == Call::Purpose::service ? serve(call, outcome)
                                                  : sessions_.submit(call, outcome);
  }
  /// Whether it owes no other node a Service's reply, and waits for no posted call.
  bool has_no_calls() const { return served_calls_.empty() && posted_calls_.empty(); }

  /// Has every member of every node take the notice, this one too, and waits for those that can be
  /// reached. It is sent even if the Step is cancelled. The notice's views last until the Step
  /// ends.
  Step<> tell_all(Notice notice);
  /// For this node alone.
  Step<> tell_members(Notice notice);
  void take(const Notice& notice);
  /// Nothing answers it.
  void post(WorkerId worker, const Notice& notice);
  /// Takes those that are `for_user`.
  std::function<void(const Notice&)> on_notice_for_user;

  void add_cache(CacheTable& cache);

  /// The one that some version holds under this identity, or else a new one.
  std::shared_ptr<Resource> resource(const std::string& identity,
                                     const std::function<std::shared_ptr<Resource>()>& make);

  CmdMeter& meter_for(const Cmd& cmd);
  /// The call, with a name of its Cmd that lasts as long as this worker.
  Call from_peer(Call call);

  /// How far a scheduled Cmd has come in this worker.
  struct Progress {
    std::int64_t last_tick = 0;
    bool is_running = false;
  };
  Progress& progress_of(const std::string& schedule) { return schedules_[schedule]; }

  /// Whoever leads under that name in this worker holds it.
  Mutex& lock_of_leader(const std::string& name) { return leaders_[name]; }

 private:
  Step<> send_to_all(Notice notice);
  HeldCall* serve(const Call& call, Outcome& outcome);

  Setup setup_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<CmdMeter>> meters_;
  std::set<std::string, std::less<>> peers_cmds_;
  std::string_view last_peers_cmd_;
  std::map<std::string, std::weak_ptr<Resource>> resources_;
  std::map<std::string, Progress> schedules_;
  std::map<std::string, Mutex> leaders_;
  List<CacheTable> caches_;
  std::unique_ptr<Feeds> feeds_;
  SessionHost sessions_;
  PostedCalls posted_calls_{*this};
  Transport* transport_ = nullptr;
  Cluster* cluster_ = nullptr;
  const Version* version_ = nullptr;
  ServedCalls served_calls_;
};

/// As `detail::perform`, for a call that has no version.
Step<std::optional<Buffer>> perform_call(Runtime& runtime, detail::OutgoingCall& call);

}  // namespace gyre
