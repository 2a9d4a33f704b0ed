// What a worker has for its modules that outlasts their versions: its Sessions, its Resources, and
// the way to other workers.
#pragma once

#include <map>
#include <set>

#include "app/posted_call.hpp"
#include "app/resource.hpp"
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
  void on_worker_lost(WorkerId worker);
  WorkerId worker_id() const { return transport_ != nullptr ? transport_->self() : 0; }
  WorkerId owner_of(Slot slot) const {
    return transport_ != nullptr ? transport_->owner_of(slot) : 0;
  }

  /// Makes the version the present one.
  void adopt(const Version& version);
  /// Every worker is up, and this one has its present version.
  void start();

  Feeds& feeds() { return *feeds_; }
  PostedCalls& posted_calls() { return posted_calls_; }

  /// Takes a call to its owner. Returns the waiting call, or null and its outcome.
  HeldCall* submit(const Call& call, Outcome& outcome) {
    return transport_ != nullptr ? transport_->submit(call, outcome)
                                 : sessions_.submit(call, outcome);
  }

  /// Has every member take the notice, this one too, and waits for those that are alive. It is sent
  /// even if the Step is cancelled. The notice's views last until the Step ends.
  Step<> tell_all(Notice notice);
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

 private:
  Step<> send_to_all(Notice notice);

  Setup setup_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<CmdMeter>> meters_;
  std::set<std::string, std::less<>> peers_cmds_;
  std::string_view last_peers_cmd_;
  std::map<std::string, std::weak_ptr<Resource>> resources_;
  std::map<std::string, Progress> schedules_;
  List<CacheTable> caches_;
  std::unique_ptr<Feeds> feeds_;
  SessionHost sessions_;
  PostedCalls posted_calls_{*this};
  Transport* transport_ = nullptr;
};

/// As `detail::perform`, for a call that has no version.
Step<std::optional<Buffer>> perform_call(Runtime& runtime, detail::OutgoingCall& call);

}  // namespace gyre
