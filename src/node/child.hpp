// The master's view of one worker's place: the process in it, its health and its load.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>

#include <gyre/core/loop.hpp>
#include <gyre/core/watch.hpp>

#include "node/channel.hpp"

namespace gyre::node {

struct Arrival {
  Descriptor socket;
  Label label;
};

class Child {
 public:
  enum class State { down, starting, ready, serving, draining };

  /// `on_news` is called after each batch of messages from the process.
  Child(Loop& loop, unsigned index, std::function<void(Child&)> on_news)
      : loop_(loop), index_(index), on_news_(std::move(on_news)) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  /// Kills the process, and waits for it.
  ~Child();

  /// Throws if the process cannot be started.
  void spawn(const Launch& launch, std::span<const int> descriptors);
  void start_serving();
  /// Sends the file unless the process has that version. If it cannot, the next call tries again.
  void update_certificates(const Descriptor& file, unsigned version);
  void drain();
  /// `reason` is what `reap` will say.
  void kill(std::string reason);

  /// If the process has ended, collects it and says how. An empty text is a clean exit.
  std::optional<std::string> reap();

  /// Counts one period of silence, and returns how many there have been in a row.
  unsigned count_silence() { return ++silent_periods_; }

  /// False if the sockets were not passed. Otherwise the caller closes its own copies.
  bool pass(std::span<const Arrival> arrivals);
  bool can_take_connections() const;
  /// Connections that it holds, or has yet to pick up.
  std::uint64_t load() const { return report_.connections + (passed_ - report_.received); }
  const ClientCounts& clients() const { return clients_; }
  /// Whether it has left sockets unread for longer than a healthy worker would.
  bool is_lagging() const;

  unsigned index() const { return index_; }
  pid_t pid() const { return pid_; }
  State state() const { return state_; }
  TimePoint spawned_at() const { return spawned_at_; }
  unsigned spawn_count() const { return spawn_count_; }
  const Ready& readiness() const { return ready_; }
  const Report& report() const { return report_; }

 private:
  /// False once the channel has ended.
  bool read_channel();

  Loop& loop_;
  unsigned index_;
  std::function<void(Child&)> on_news_;
  State state_ = State::down;
  pid_t pid_ = 0;
  std::optional<Watch> channel_;
  TimePoint spawned_at_;
  unsigned spawn_count_ = 0;
  unsigned silent_periods_ = 0;
  std::string failure_;
  Ready ready_;
  Report report_;
  std::uint64_t passed_ = 0;
  ClientCounts clients_;
  unsigned certificates_version_ = 0;
  TimePoint unread_since_;
  bool is_channel_full_ = false;
};

}  // namespace gyre::node
