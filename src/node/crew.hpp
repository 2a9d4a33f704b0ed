// The master's workers: it starts them, replaces any that dies or hangs, gives them orders, and
// holds what each has to be told: the present release and the slot table.
#pragma once

#include <list>

#include <gyre/core/wait_queue.hpp>

#include "node/barrier.hpp"
#include "node/certificates.hpp"
#include "node/dispatcher.hpp"
#include "node/monitor.hpp"
#include "node/release.hpp"
#include "node/succession.hpp"

namespace gyre::node {

class Crew {
 public:
  /// Opens the listeners, or takes them and the workers over from the last master. Throws one line.
  Crew(Loop& loop, const RunFolder& folder, Release release,
       std::optional<Succession::OfCrew> inherited);

  Loop& loop() const { return loop_; }
  const RunFolder& folder() const { return folder_; }
  const Release& release() const { return release_; }
  const SlotTable& table() const { return table_; }
  const std::vector<Listener>& listeners() const { return listeners_; }
  std::list<Child>& children() { return children_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  Monitor& monitor() { return monitor_; }

  /// For every process, until the next swap.
  void set_log_level(log::Level level);

  /// Sends it to every worker, and to each that starts before the next of its kind.
  void keep_told(ChannelMessage::Kind kind, std::string text, Descriptor file = {});
  /// How often each worker has ended, while the node went on.
  const std::map<WorkerId, unsigned>& deaths() const { return deaths_; }

  /// Starts a worker for each of these indexes. They serve together, once all are ready, so that
  /// none calls a Session whose owner is not yet there. If one cannot start, none stays.
  Step<std::vector<Child*>> add(std::vector<unsigned> indexes);

  /// Has a worker that owns no slots pass on or finish its connections, and end.
  void retire(Child& child);

  /// Loads and unloads a release in a process of its own. Throws the reason if that fails.
  Step<Manifest> try_out(const Release& release, std::string program);

  /// For the first release, which is not tried out beforehand.
  void note_manifest(Manifest manifest) { release_.manifest = std::move(manifest); }

  /// Makes it the release that new workers get. Returns the one before.
  Release replace_release(Release next);

  /// Makes it the table, under a new epoch, and sends it to every worker.
  void publish(SlotTable table);

  /// Waits for the answer to the child's last order. Throws a failure, or if the process ends.
  Step<Answer> answer_of(Child& child);
  Step<> until(std::function<bool()> condition);
  /// Waits for these workers, or for all, to serve. Throws if that takes longer than a start may.
  Step<> until_serving(std::vector<WorkerId> ids = {});

  /// Call on SIGCHLD.
  void reap();
  /// Told of a worker that has failed or hung by itself.
  std::function<void(const std::string& reason)> on_crash;

  /// Refuses new connections, drains the workers, and returns when all have ended.
  Step<> stop();
  void kill_all();

  /// The descriptors are still this object's.
  Succession::OfCrew save() const;

 private:
  void spawn(Child& child, const std::string& program, const Release& release, bool is_trial);
  void tell_all(ChannelMessage::Kind kind, const std::string& text, const Descriptor* file);
  void restart(Child& child);
  void schedule_restart(Child& child, std::string_view reason);
  void on_messages(Child& child);
  void on_exit(Child& child, const Child::Exit& exit);
  void check_health();
  void check_health_of(Child& child, Duration period) const;
  WorkerId free_id() const;
  struct DismissNewcomers {
    void operator()(Crew* crew) const;
  };

  Loop& loop_;
  const RunFolder& folder_;
  Release release_;
  std::vector<Listener> listeners_;
  Certificates certificates_;
  Barrier drained_;
  Barrier closed_;
  SlotTable table_;
  Child::Hooks hooks_;
  std::list<Child> children_;
  /// Those that `add` is waiting for, and trials. They are not replaced.
  std::list<Child> newcomers_;
  std::map<const Child*, Child::Exit> exits_;
  Dispatcher dispatcher_;
  Monitor monitor_;
  std::optional<log::Level> log_level_;
  std::map<ChannelMessage::Kind, std::pair<std::string, Descriptor>> told_;
  std::map<WorkerId, unsigned> deaths_;
  WaitQueue waiters_;
  MemberTimer<Crew, &Crew::check_health> health_timer_{*this};
  std::string logged_fallback_;
  bool is_stopping_ = false;
};

}  // namespace gyre::node
