// The master's view of one worker's place: the process in it, its health and its load.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>

#include <gyre/core/loop.hpp>

#include "node/channel.hpp"
#include "node/inspection.hpp"
#include "node/messages.hpp"
#include "node/vitals.hpp"

namespace gyre::node {

struct Arrival {
  Descriptor socket;
  Label label;
  Descriptor unread = {};
};

class Child : private Timer {
 public:
  enum class State { down, starting, ready, serving, retiring, draining };

  /// Shared by all children, which it outlives.
  struct Hooks {
    /// After each batch of messages from the process.
    std::function<void(Child&)> on_messages;
    std::function<void(Child&)> on_restart_due;
    std::function<void(Arrival)> on_departure;
    std::function<void(Child&, News)> on_news;
    /// When a process that has Vitals has ended.
    std::function<void(Child&)> on_gone;
  };

  struct Exit {
    /// Empty for a clean exit.
    std::string reason;
    /// Whether it failed or hung by itself, and was not killed from outside.
    bool is_own_fault;
  };

  /// What a master passes to the one that takes its place.
  struct Saved {
    unsigned index;
    WorkerId id;
    int pid;
    int channel;
    int vitals;
    WallClock::time_point started_at;
    unsigned spawn_count;
    Ready ready;
    Report report;
    std::uint64_t passed;
    ClientCounts clients;
  };

  Child(Loop& loop, unsigned index, WorkerId id, const Hooks& hooks)
      : loop_(loop), index_(index), id_(id), hooks_(hooks) {}
  /// Kills the process, and waits for it.
  ~Child() override;

  /// Throws if the process cannot be started. The descriptors are those of a Launch, but for its
  /// Vitals.
  void spawn(const std::string& program, const Launch& launch, std::vector<int> descriptors);
  void start_serving();
  /// It gets no more connections, and is not replaced.
  void begin_retiring() { state_ = State::retiring; }
  void drain();
  /// `reason` is what `reap` will say.
  void kill(std::string reason);

  /// If the process has ended, collects it.
  std::optional<Exit> reap();

  /// At once, or later and later while its processes keep dying young. Returns the delay.
  Duration schedule_restart();
  void cancel_restart() { cancel_timer(); }

  /// Counts one period of silence, and returns how many there have been in a row.
  unsigned count_silence() { return ++silent_periods_; }

  /// Does nothing if the process is down. It replaces the order whose answer is awaited.
  void order(Order order, const Descriptor* file = nullptr);
  /// Until the answer comes, or the process ends without one.
  bool owes_answer() const { return owes_answer_; }
  const std::optional<Answer>& answer() const { return answer_; }
  /// Does nothing if the process is down.
  void tell(ChannelMessage::Kind kind, std::string text, const Descriptor* file = nullptr);

  void ask_for_inspection();
  /// The answer, once it says that it is one.
  Inspection& inspection() { return inspection_; }

  /// False if the sockets were not passed. Otherwise the caller closes its own copies.
  bool pass(std::span<const Arrival> arrivals);
  bool pass_link(const Descriptor& socket);
  bool can_take_connections() const;
  /// Connections that it holds, or has yet to pick up.
  std::uint64_t load() const { return report_.connections + (passed_ - report_.received); }
  const ClientCounts& clients() const { return clients_; }
  /// Whether it has left sockets unread for longer than a healthy worker would.
  bool is_lagging() const;

  /// For a child that is serving, and that `is_at_rest`.
  Saved save() const;
  void restore(Saved saved);
  bool is_at_rest() const { return state_ == State::serving && channel_->has_sent_all(); }

  /// Whether its process is of the binary that an upgrade has replaced.
  bool is_inherited() const { return is_inherited_; }
  unsigned index() const { return index_; }
  WorkerId id() const { return id_; }
  pid_t pid() const { return pid_; }
  State state() const { return state_; }
  unsigned spawn_count() const { return spawn_count_; }
  const Ready& readiness() const { return ready_; }
  /// As JSON, once it has been ready.
  const std::string& manifest() const { return manifest_; }
  const Report& report() const { return report_; }
  /// Null while it is down.
  const std::shared_ptr<const Vitals>& vitals() const { return vitals_; }
  WallClock::time_point started_at() const { return started_at_; }

 private:
  void open_channel(Descriptor socket);
  void take(ChannelMessage& message);
  void on_timer() override { hooks_.on_restart_due(*this); }

  Loop& loop_;
  unsigned index_;
  WorkerId id_;
  const Hooks& hooks_;
  State state_ = State::down;
  pid_t pid_ = 0;
  std::optional<Channel> channel_;
  TimePoint spawned_at_;
  WallClock::time_point started_at_;
  std::shared_ptr<const Vitals> vitals_;
  Inspection inspection_;
  unsigned spawn_count_ = 0;
  unsigned early_deaths_ = 0;
  unsigned silent_periods_ = 0;
  std::string failure_;
  Ready ready_;
  std::string manifest_;
  Report report_;
  std::uint64_t last_serial_ = 0;
  bool owes_answer_ = false;
  bool is_inherited_ = false;
  std::optional<Answer> answer_;
  std::uint64_t passed_ = 0;
  ClientCounts clients_;
  TimePoint unread_since_;
  bool is_channel_full_ = false;
};

}  // namespace gyre::node
