// How a DurableSession comes into memory with its timers, leaves it, and expires.

#include <algorithm>

#include <gyre/core/loop.hpp>

#include "app/durable_session.hpp"
#include "app/session_host.hpp"
#include "app/session_job.hpp"
#include "reflect/state.hpp"

namespace gyre {
namespace {

constexpr Duration time_in_memory = std::chrono::minutes(5);

struct StoredTimer {
  std::string name;
  std::string method;
  std::string arguments;
  WallTime due;
  std::int64_t period;
};

struct Extras {
  std::vector<StoredTimer> timers;
  std::map<std::string, DurableSession::LogBounds> logs;
};

}  // namespace

void DurableSession::wake() {
  if (phase_ == Phase::unloaded) {
    is_wanted_ = true;
    schedule();
  }
}

std::string DurableSession::save_extras(WallTime& wake_at) const {
  const std::vector<AlarmSetting> timers = timer_settings();
  if (timers.empty()) {
    wake_at = wall_after(expiry(), kind().idle() / idle_fraction);
  }
  if (timers.empty() && bounds_.empty()) {
    return "{}";
  }
  Extras extras{.logs = bounds_};
  for (const AlarmSetting& timer : timers) {
    // The clock is read after the delay was, and rounded up, so that the timer is never early.
    extras.timers.push_back({timer.name, timer.method, timer.arguments,
                             wall_after(wall_now() + 1, timer.delay), timer.period.count()});
    wake_at = std::min(wake_at, extras.timers.back().due);
  }
  Buffer json;
  reflect::write_state(reflect::type_of<Extras>(), &extras, json);
  return std::string(json.view());
}

void DurableSession::load(Change& activation) {
  has_row_ = activation.row.has_value();
  if (activation.row) {
    Extras extras{};
    reflect::read_state(reflect::type_of<Extras>(), &extras, activation.row->extras);
    bounds_ = std::move(extras.logs);
    state_.restore(activation.row->state);
    set_image(std::move(activation.row->state));
    stored_called_at_ = activation.row->used_at;
    called_at_ = std::min(wall_now(), wall_after(stored_called_at_, kind().idle() / idle_fraction));
    for (StoredTimer& timer : extras.timers) {
      Session::change_timer(
          timer.name, AlarmSetting{timer.name, std::move(timer.method), std::move(timer.arguments),
                                   wall_until(timer.due), Duration(timer.period)});
    }
    last_used_ = kind().host().loop().now();
    keeper().note_use(*this);
  }
  phase_ = Phase::ready;
  if (image_ && !expire_if_due()) {
    set_idle_timer();
    // Woken for an expiry that a longer idle time has put off, it would be woken again and again.
    if (mailbox_.empty() && !has_timers() && wall_until(expiry()) > Keeper::look_ahead) {
      pending_change();
    }
  }
}

void DurableSession::unload() {
  Session::end();
  set_image(std::nullopt);
  bounds_.clear();
  draft_.reset();
  receipts_.reset();
  doom_.reset();
  Link<Keeper::InMemory>::unlink();
  for (SessionJob& job : mailbox_) {
    job.needs_lookup = !job.once().empty();
  }
  is_retired_ = false;
  phase_ = Phase::unloaded;
  schedule();
}

void DurableSession::unload_if_quiet() {
  if (phase_ == Phase::ready && !is_busy() && !is_ending_) {
    unload();
  }
}

// What is stored stays.
void DurableSession::retire() {
  is_retired_ = true;
  schedule();
}

WallTime DurableSession::expiry() const {
  return wall_after(called_at_, kind().idle());
}

bool DurableSession::expire_if_due() {
  if (has_timers() || wall_now() < expiry() || kind().definition() == nullptr) {
    return false;
  }
  end_for_idleness();
  return true;
}

void DurableSession::set_idle_timer() {
  const Duration until_expiry = has_timers() ? forever : wall_until(expiry());
  kind().host().loop().set_timer(
      *this, std::clamp(until_expiry, std::min(kind().idle(), wait_during_move), time_in_memory));
}

void DurableSession::on_timer() {
  set_idle_timer();
  if (phase_ != Phase::ready || is_busy() || !is_open() || expire_if_due()) {
    return;
  }
  const auto is_near = [](const AlarmSetting& timer) { return timer.delay < Keeper::look_ahead; };
  if (kind().host().loop().now() >= last_used_ + time_in_memory &&
      std::ranges::none_of(timer_settings(), is_near)) {
    unload_if_quiet();
  }
}

}  // namespace gyre
