// The master: it holds the listeners, starts the workers, replaces any that dies or hangs, and
// leads the stop. It never reads a client's bytes, and never runs a module's code.
#pragma once

#include <deque>
#include <optional>

#include <gyre/core/signals.hpp>

#include "node/barrier.hpp"
#include "node/certificates.hpp"
#include "node/control.hpp"
#include "node/dispatcher.hpp"

namespace gyre::node {

class Master {
 public:
  /// Throws one line, before any worker is started.
  explicit Master(reflect::Document document);
  ~Master();

  /// Serves until it is stopped. Throws one line if the first workers cannot start.
  void run();

 private:
  /// Replaces a worker: at once, or later and later while its replacements keep dying young.
  class Restart final : public Timer {
   public:
    Restart(Master& master, Child& child) : master_(master), child_(child) {}
    void schedule(std::string_view reason);

   private:
    void on_timer() override;

    Master& master_;
    Child& child_;
    unsigned early_deaths_ = 0;
  };

  void spawn(Child& child);
  void on_news(Child& child);
  void on_signal(int number);
  void reap();
  void check_health();
  void stop();
  void drain_workers();
  void kill_workers();
  void end_if_all_down();
  std::string answer(std::string_view command);
  Status status() const;

  reflect::Document document_;
  NodeSettings settings_;
  std::vector<Listener> listeners_ = settings_.listeners();
  Certificates certificates_{listeners_};
  RunFolder folder_;
  /// A replacement gets the settings that the first workers got, whatever has become of the file.
  Descriptor saved_document_;
  Barrier drained_ = Barrier::create();
  Barrier closed_ = Barrier::create();
  Loop loop_;
  Signals signals_;
  std::deque<Child> children_;
  std::deque<Restart> restarts_;
  Dispatcher dispatcher_;
  ControlServer control_;
  MemberTimer<Master, &Master::check_health> health_timer_{*this};
  MemberTimer<Master, &Master::kill_workers> kill_timer_{*this};
  NodeState state_ = NodeState::starting;
  TimePoint started_at_ = Clock::now();
  std::optional<std::string> start_failure_;
  std::string logged_fallback_;
};

}  // namespace gyre::node
