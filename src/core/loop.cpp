#include <algorithm>

#include <gyre/core/error.hpp>
#include <gyre/core/loop.hpp>

#include "core/annex.hpp"
#include "core/backend.hpp"
#include "core/timer_wheel.hpp"

namespace gyre {
namespace {

constexpr Duration phase_budget{2};

// Reading the clock costs about as much as a small piece of work.
constexpr int pieces_per_clock_reading = 32;

}  // namespace

Loop::Loop(const LoopOptions& options)
    : timers_(std::make_unique<TimerWheel>(now_)), annex_(std::make_unique<Annex>(*this, options)) {
  if (options.io != Io::epoll) {
    try {
      backend_ = make_uring_backend(*this, options.receive_buffers);
      return;
    } catch (const Error& error) {
      if (options.io == Io::io_uring) {
        throw Error(error.code(), error.message() + R"(; set io = "auto" to fall back on epoll)");
      }
      fallback_reason_ = error.message();
    }
  }
  backend_ = make_epoll_backend(*this);
}

Loop::~Loop() {
  finish_offloaded();
}

const char* Loop::backend_name() const {
  return backend_->name();
}

void Loop::set_timer(Timer& timer, TimePoint due) {
  timers_->set(timer, due);
}

void Loop::run() {
  while (!stopping_) {
    turn();
  }
  stopping_ = false;
}

// I/O comes before timers, so that a reply that arrived in time beats its timeout. The flush comes
// last, so that whatever the turn wrote to a socket leaves in one send.
void Loop::turn(TimePoint latest) {
  wait(latest);
  if (watcher_ != nullptr) {
    watcher_->on_turn_began(now_);
  }
  complete_io();
  fire_timers();
  run_ready();
  flush();
  if (watcher_ != nullptr) {
    watcher_->on_turn_ended(read_clock());
  }
}

TimePoint Loop::next_work() {
  if (ready_.empty() && next_turn_.empty() && flush_.empty()) {
    backend_->wait(Duration::zero());
    if (!backend_->has_completions()) {
      return timers_->next_wake();
    }
  }
  return now_;
}

void Loop::wait(TimePoint latest) {
  ready_.splice(next_turn_);
  const bool has_work = !ready_.empty() || !flush_.empty();
  const TimePoint wake = has_work ? now_ : std::min(latest, timers_->next_wake());
  if (wake == never) {
    backend_->wait(forever);
  } else {
    backend_->wait(std::chrono::ceil<Duration>(std::max(wake, now_) - now_));
  }
  read_clock();
}

void Loop::complete_io() {
  begin_phase();
  backend_->complete();
  read_clock();
}

void Loop::fire_timers() {
  begin_phase();
  timers_->advance(now_);
  while (timers_->fire_one() && !over_budget()) {
  }
}

void Loop::run_ready() {
  if (ready_.empty()) {
    return;
  }
  begin_phase();
  do {
    ready_.pop_front()->on_turn();
  } while (!ready_.empty() && !over_budget());
  // The next sleep is measured from here, and a Step may have run for long.
  read_clock();
}

// Every task runs, whatever the budget. What they post waits for the next turn.
void Loop::flush() {
  begin_phase();
  List<Task> batch;
  batch.splice(flush_);
  while (Task* task = batch.pop_front()) {
    task->on_turn();
  }
}

void Loop::begin_phase() {
  phase_end_ = now_ + phase_budget;
  credit_ = pieces_per_clock_reading;
}

bool Loop::check_budget() {
  const bool is_over = read_clock() >= phase_end_;
  credit_ = is_over ? 0 : pieces_per_clock_reading;
  return is_over;
}

}  // namespace gyre
