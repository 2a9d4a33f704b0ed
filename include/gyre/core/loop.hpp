// The event loop. It belongs to the thread that made it, and outlives everything registered with
// it. No phase of a turn runs for much more than two milliseconds, so none can starve the others.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <gyre/core/loop_handle.hpp>
#include <gyre/core/task.hpp>
#include <gyre/core/timer.hpp>

namespace gyre {

class Annex;
class Backend;
class TimerWheel;
struct Sleeper;

enum class Io { auto_, io_uring, epoll };

struct LoopOptions {
  /// `auto_` takes io_uring where the kernel allows it, and epoll elsewhere.
  Io io = Io::auto_;
  /// On io_uring, the 16 KiB receive buffers that all sockets share. A power of two.
  unsigned receive_buffers = 512;
  /// The most threads for `offload`. 0 gives one for each core that the loop's thread may use.
  unsigned offload_threads = 0;
  /// The most threads for `offload_blocking`, files and the starting of processes.
  unsigned blocking_threads = 8;
  /// How many jobs may wait for a thread, in each of the two pools.
  unsigned offload_queue = 1024;
  /// How many calls from `LoopHandle::post` may wait.
  unsigned inbox_size = 65536;
};

/// Told when a loop starts to work, and when it has done.
class TurnWatcher {
 public:
  virtual ~TurnWatcher() = default;
  virtual void on_turn_began(TimePoint now) = 0;
  virtual void on_turn_ended(TimePoint now) = 0;
};

class Loop {
 public:
  /// Throws, with advice, if the back end that was asked for cannot be had.
  explicit Loop(const LoopOptions& options = {});
  ~Loop();

  /// Turns until `stop` is called.
  void run();
  void stop() { stopping_ = true; }

  /// One turn, which sleeps no later than `latest` if there is nothing to do.
  void turn(TimePoint latest = never);
  /// When it next has something to do, unless I/O comes first. It does not sleep.
  TimePoint next_work();
  void watch_turns(TurnWatcher* watcher) { watcher_ = watcher; }
  /// The contexts that are waiting, from the one that began to first.
  List<Sleeper>& sleepers() { return sleepers_; }

  /// The time, as of the last look at the clock: at most a few callbacks ago.
  TimePoint now() const { return now_; }
  TimePoint read_clock() { return now_ = Clock::now(); }

  void set_timer(Timer& timer, TimePoint due);
  void set_timer(Timer& timer, Duration delay) { set_timer(timer, later(now_, delay)); }

  /// Runs the task with the ready Steps, in this turn if its budget allows.
  void post(Task& task) { enqueue(ready_, task); }
  /// Runs the task after the loop has next looked for I/O.
  void post_next_turn(Task& task) { enqueue(next_turn_, task); }
  /// Runs the task as the turn ends, when all of the turn's output has gathered.
  void post_flush(Task& task) { enqueue(flush_, task); }

  /// Ask between small pieces of work. Once it is true, leave the rest for a later turn.
  bool over_budget() { return --credit_ <= 0 && check_budget(); }

  /// For other threads to post work with. Call this on the loop's own thread.
  LoopHandle handle();

  /// The offloaded jobs that still exist, whether or not their callers do.
  std::size_t offloaded_count() const;
  /// Cancels every offloaded job, blocks until the running ones return, destroys them all and ends
  /// the pools' threads. A Step that waits for one gets `cancelled`. The pools stay usable.
  void finish_offloaded();

  /// "io_uring" or "epoll".
  const char* backend_name() const;
  /// Why `auto_` did not take io_uring, if it did not.
  const std::string& fallback_reason() const { return fallback_reason_; }

  /// This loop's one `Type`, made from the loop on first use and destroyed with it. For the
  /// framework's own types: one of a module's would outlive its code.
  template <class Type>
  Type& service() {
    static constexpr char identity = 0;
    for (const auto& [key, object] : services_) {
      if (key == &identity) {
        return *static_cast<Type*>(object.get());
      }
    }
    auto made = std::make_shared<Type>(*this);
    services_.emplace_back(&identity, made);
    return *made;
  }

  /// For the I/O classes of `core`.
  Backend& backend() { return *backend_; }
  Annex& annex() { return *annex_; }

 private:
  static void enqueue(List<Task>& queue, Task& task) {
    if (!task.is_posted()) {
      queue.push_back(task);
    }
  }

  void wait(TimePoint latest);
  void complete_io();
  void fire_timers();
  void run_ready();
  void flush();

  void begin_phase();
  bool check_budget();

  TimePoint now_ = Clock::now();
  TimePoint phase_end_ = never;
  int credit_ = 0;
  bool stopping_ = false;
  List<Task> ready_;
  List<Task> next_turn_;
  List<Task> flush_;
  List<Sleeper> sleepers_;
  TurnWatcher* watcher_ = nullptr;
  std::unique_ptr<TimerWheel> timers_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Annex> annex_;
  std::string fallback_reason_;
  std::vector<std::pair<const void*, std::shared_ptr<void>>> services_;
};

}  // namespace gyre
