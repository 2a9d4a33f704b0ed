#include "app/session.hpp"

#include <fmt/core.h>

#include <gyre/core/loop.hpp>

#include "app/call_chain.hpp"
#include "app/session_host.hpp"
#include "app/session_job.hpp"
#include "app/version.hpp"

namespace gyre {

Session::~Session() {
  delete_jobs();
}

void Session::delete_jobs() {
  alarms_.reset();
  for (List<SessionJob>* jobs : {&running_, &mailbox_}) {
    while (SessionJob* job = jobs->pop_front()) {
      delete job;
    }
  }
}

bool Session::is_open() const {
  return kind_.host().is_open(kind_.role(), slot_);
}

void Session::fail_calls() {
  alarms_.reset();
  fail_mailbox(Outcome::failure(Code::unavailable, "the Session has gone to another node"));
  for (SessionJob& job : running_) {
    job.answer(Outcome::failure(Code::outcome_unknown,
                                "the Session went to another node before its method had ended"));
  }
}

HeldCall* Session::submit(const Call& call, Outcome& outcome) {
  if (!kind_.options().durable && call.once.empty() && try_to_run_now(call, outcome)) {
    if (!state_.exists() || is_ending_ || kind_.host().is_closing()) {
      schedule();
    }
    return nullptr;
  }
  const CallChain chain(call.chain);
  if (is_held_ && chain.contains(kind_.name(), key_)) {
    outcome = Outcome::failure(Code::internal,
                               fmt::format("a cycle of Session calls would wait for ever: {} -> {}",
                                           chain.describe(), describe_session(kind_.name(), key_)));
  } else if (chain.length() >= CallChain::max_length) {
    outcome = Outcome::failure(
        Code::internal, fmt::format("Session calls are nested {} deep", CallChain::max_length));
  } else if (waiting_count_ >= kind_.options().mailbox) {
    kind_.refusals.add();
    outcome = Outcome::failure(
        Code::overloaded,
        fmt::format("the mailbox of {} is full, with {} calls; [session.{}] mailbox sets its size",
                    describe_session(kind_.name(), key_), waiting_count_, kind_.name()));
  } else if (((is_busy() && !call.arguments.empty()) || !call.once.empty()) &&
             kind_.host().is_full()) {
    outcome = kind_.host().memory_refusal();
  } else {
    return enqueue(call);
  }
  schedule();
  return nullptr;
}

bool Session::try_to_run_now(const Call& call, Outcome& outcome) {
  leave_old_code();
  const SessionDefinition& definition = *kind_.definition();
  const bool is_present = state_.definition() == &definition;
  const bool can_open = state_.exists() ? state_.object() == nullptr
                                        : call.mode == CallMode::create && !definition.type.on_load;
  const SessionMethod* method = definition.find_method(call.method);
  if (is_held_ || is_ending_ || !mailbox_.empty() || !(is_present || can_open) ||
      method == nullptr || method->run == nullptr) {
    return false;
  }
  outcome = is_present ? refusal(*method) : open();
  if (outcome.code == Code::ok) {
    state_.begin_work();
    Activity activity;
    outcome = MethodRun(*this, *method, call.cause, activity).run(state_.object(), call.arguments);
    note_method(*method);
  }
  return true;
}

SessionJob* Session::enqueue(const Call& call) {
  auto* job = new SessionJob(*this, call);
  mailbox_.push_back(*job);
  ++waiting_count_;
  schedule();
  return job;
}

void Session::schedule() {
  kind_.host().loop().post(*this);
}

void Session::on_job_withdrawn() {
  --waiting_count_;
  schedule();
}

void Session::on_turn() {
  while (advance()) {
    if (kind_.host().loop().over_budget()) {
      schedule();
      return;
    }
  }
  if (!state_.exists() && !is_busy()) {
    kind_.remove(*this);
  }
}

// Takes the next step, and says whether there may be another.
bool Session::advance() {
  if (is_held_ || (is_ending_ && !running_.empty())) {
    return false;
  }
  if (is_ending_) {
    end();
  }
  if (kind_.host().has_lapsed(kind_)) [[unlikely]] {
    fail_mailbox(SessionHost::lapse_refusal());
  }
  if (!is_ready()) {
    return false;
  }
  leave_old_code();
  if (mailbox_.empty()) {
    const bool owes_hook = kind_.host().is_closing() && !kind_.options().durable &&
                           state_.exists() && running_.empty() && has_idle_hook() && is_open();
    if (owes_hook) {
      start_idle_hook();
    }
    return owes_hook;
  }
  SessionJob& job = mailbox_.front();
  if (answer_from_receipt(job)) {
    return true;
  }
  if (!state_.exists() && job.mode() != CallMode::create) {
    finish_first(Outcome::absent());
    return true;
  }
  if (job.mode() != CallMode::erase) {
    return advance_call(job);
  }
  cancel_interleaved();
  if (running_.empty()) {
    erase_for(job);
  }
  return running_.empty();
}

bool Session::answer_from_receipt(const SessionJob& job) {
  const Receipt* first = receipts_ && !job.once().empty() ? receipts_->find(job.once()) : nullptr;
  if (first != nullptr) {
    finish_first(
        first->digest == job.digest()
            ? Outcome{.payload = Buffer(first->reply)}
            : Outcome::failure(Code::conflict,
                               "the idempotency key has been used for a different request"));
  }
  return first != nullptr;
}

void Session::erase_for(const SessionJob& job) {
  end();
  note_reply(job, {});
  finish_first({});
}

void Session::note_reply(const SessionJob& job, const Outcome& outcome) {
  if (!job.once().empty() && outcome.code == Code::ok) {
    keep_receipt({{std::string(job.once())},
                  job.digest(),
                  std::string(outcome.payload.view()),
                  wall_after(wall_now(), *kind_.options().remember)});
  }
}

Receipts& Session::receipts() {
  receipts_ = receipts_ ? std::move(receipts_) : std::make_unique<Receipts>(kind_.host());
  return *receipts_;
}

// While a method of an old version is still running, that version's code serves the other calls
// too, since it may be waiting for one of them.
bool Session::advance_call(SessionJob& job) {
  const SessionDefinition* definition =
      state_.object() != nullptr ? state_.definition() : kind_.definition();
  const SessionMethod* method =
      definition != nullptr ? definition->find_method(job.method_name()) : nullptr;
  if (method == nullptr && definition != kind_.definition() && !running_.empty()) {
    return false;
  }
  if (method == nullptr) {
    finish_first(Outcome::failure(unlisted_method(kind_.name(), job.method_name())));
    return true;
  }
  if (method->interleaves && !job.once().empty()) {
    finish_first(
        Outcome::failure(Code::internal, "an interleaved method takes no idempotency key"));
    return true;
  }
  const bool is_new = !state_.exists();
  Outcome refused = state_.object() == nullptr ? open() : Outcome{};
  if (refused.code == Code::ok && !job.is_from_timer) {
    refused = refusal(*method);
  }
  if (refused.code != Code::ok) {
    is_ending_ = is_new;
    finish_first(std::move(refused));
  } else if (is_new && definition->type.on_load) {
    start(*new SessionJob(*this, {.method = "on_load", .chain = job.chain(), .cause = job.cause()}),
          definition->type.on_load);
  } else {
    --waiting_count_;
    start(job, *method);
  }
  return true;
}

void Session::finish_first(Outcome outcome) {
  --waiting_count_;
  conclude(*mailbox_.pop_front(), std::move(outcome));
}

void Session::conclude(SessionJob& job, Outcome outcome) {
  job.finish(std::move(outcome));
}

void Session::fail_mailbox(const Outcome& failure) {
  while (SessionJob* job = mailbox_.pop_front()) {
    --waiting_count_;
    job->finish(Outcome::failure(failure.error()));
  }
}

// A state that owns no heap cannot grow, and a const method does not grow it.
Outcome Session::refusal(const SessionMethod& method) const {
  if (kind_.host().is_full() && state_.definition()->can_grow && !method.is_const &&
      !method.only_shrinks) [[unlikely]] {
    return kind_.host().memory_refusal();
  }
  return {};
}

Outcome Session::open() {
  SessionHost& host = kind_.host();
  const bool is_new = !state_.exists();
  if (is_new && !host.find_room_for_new()) {
    return host.memory_refusal();
  }
  try {
    state_.open(*kind_.definition());
  } catch (...) {
    return Outcome::failure(Code::internal,
                            fmt::format("cannot open {}: {}", describe_session(kind_.name(), key_),
                                        to_error(std::current_exception()).message()));
  }
  last_used_ = host.loop().now();
  set_idle_timer();
  return {};
}

void Session::set_idle_timer() {
  kind_.host().loop().set_timer(*this, later(last_used_, kind_.idle()));
}

void Session::leave_old_code() {
  if (state_.object() == nullptr || state_.definition() == kind_.definition() ||
      !running_.empty() || is_stuck_on_old_code_) [[likely]] {
    return;
  }
  try {
    state_.put_away();
  } catch (...) {
    is_stuck_on_old_code_ = true;
    log_unattended_failure(*this, "(saving its state; it stays on the old code)",
                           Outcome::failure(to_error(std::current_exception())));
  }
}

void Session::start(SessionJob& job, const SessionMethod& method) {
  is_held_ = !method.interleaves;
  running_.push_back(job);
  state_.begin_work();
  job.begin(*state_.definition(), method, state_.object());
}

bool Session::has_idle_hook() const {
  return kind_.definition() != nullptr && kind_.definition()->type.on_idle;
}

void Session::start_idle_hook() {
  leave_old_code();
  const Outcome opened = state_.object() == nullptr ? open() : Outcome{};
  if (opened.code == Code::ok && state_.definition()->type.on_idle) {
    start(*new SessionJob(*this, {.method = "on_idle"}), state_.definition()->type.on_idle);
    return;
  }
  log_unattended_failure(*this, "on_idle", opened);
  is_ending_ = (kind_.host().is_closing() && !kind_.options().durable) || opened.code == Code::ok;
  schedule();
}

void Session::on_job_finished(SessionJob& job, Outcome outcome) {
  const SessionMethod& method = job.method();
  const SessionType& type = state_.definition()->type;
  const bool has_failed = outcome.code != Code::ok;
  is_held_ = is_held_ && method.interleaves;
  job.Link<SessionJob>::unlink();
  note_method(method);
  schedule();
  if (&method == &type.on_load && (has_failed || is_ending_)) {
    // The call that needed the Session hears why there is none. The next one tries again.
    end();
    if (!mailbox_.empty() && mailbox_.front().mode() == CallMode::create) {
      finish_first(has_failed ? std::exchange(outcome, {})
                              : Outcome::failure(Code::not_found, "there is no such thing"));
    }
  } else if (&method == &type.on_idle && (!has_failed || kind_.host().is_closing())) {
    // After a failure the state stays, since the hook may have been there to save it.
    is_ending_ = true;
  }
  after_method(job, outcome);
  note_reply(job, outcome);
  conclude(job, std::move(outcome));
}

void Session::note_method(const SessionMethod& method) {
  last_used_ = kind_.host().loop().now();
  if (state_.definition()->can_grow && !method.is_const) {
    state_.count_growth();
    if (!kind_.host().has_room_for_new()) [[unlikely]] {
      kind_.host().make_way();
    }
  }
  if (is_ending_) {
    cancel_interleaved();
  }
}

// One may be waiting for a call that is itself held up.
void Session::cancel_interleaved() {
  for (SessionJob& job : running_) {
    if (job.method().interleaves) {
      job.cancel(Code::cancelled);
    }
  }
}

void Session::retire() {
  is_ending_ = true;
  cancel_interleaved();
  schedule();
}

void Session::on_timer() {
  Loop& loop = kind_.host().loop();
  if (is_busy() || has_timers()) {
    last_used_ = loop.now();
  }
  if (later(last_used_, kind_.idle()) > loop.now()) {
    set_idle_timer();
  } else if (!is_open()) {
    loop.set_timer(*this, wait_during_move);
  } else {
    end_for_idleness();
  }
}

void Session::end_for_idleness() {
  if (has_idle_hook() && !is_ending_) {
    kind_.host().loop().set_timer(*this, kind_.idle());
    start_idle_hook();
  } else {
    is_ending_ = true;
    schedule();
  }
}

void Session::end() {
  state_.drop();
  alarms_.reset();
  cancel_timer();
  is_ending_ = false;
  is_stuck_on_old_code_ = false;
}

void Session::set_timer(const std::string& name, std::string_view method, const Buffer& arguments,
                        Duration delay, bool repeats) {
  if (state_.definition()->find_method(method) == nullptr) {
    throw unlisted_method(kind_.name(), method);
  }
  if (repeats && delay <= Duration::zero()) {
    throw Error(Code::internal, "the period of a Session's timer must be at least 1ms");
  }
  if ((!alarms_ || !alarms_->contains(name)) && kind_.host().is_full()) {
    throw kind_.host().memory_refusal().error();
  }
  change_timer(name, AlarmSetting{name, std::string(method), std::string(arguments.view()), delay,
                                  repeats ? delay : Duration::zero()});
}

void Session::change_timer(const std::string& name, std::optional<AlarmSetting> setting) {
  if (alarms_) {
    alarms_->erase(name);
  }
  if (setting) {
    alarms_ =
        alarms_ ? std::move(alarms_) : std::make_unique<std::map<std::string, SessionAlarm>>();
    alarms_->try_emplace(name, *this, std::move(*setting));
  }
}

std::vector<AlarmSetting> Session::timer_settings() const {
  std::vector<AlarmSetting> settings;
  if (alarms_) {
    for (const auto& [name, alarm] : *alarms_) {
      settings.push_back(alarm.setting());
    }
  }
  return settings;
}

std::optional<PackedSession> Session::pack() const {
  if (!state_.exists() || is_ending_) {
    return std::nullopt;
  }
  return PackedSession{
      kind_.name(),        key_,
      state_.save(),       std::chrono::floor<Duration>(kind_.host().loop().now() - last_used_),
      timer_settings(),    receipts_ ? receipts_->all() : std::vector<Receipt>(),
      kind_.options().role};
}

void Session::unpack(PackedSession packed) {
  state_.restore(std::move(packed.state));
  last_used_ = kind_.host().loop().now() - packed.idle_for;
  set_idle_timer();
  for (const AlarmSetting& timer : packed.timers) {
    change_timer(timer.name, timer);
  }
  for (Receipt& receipt : packed.receipts) {
    receipts().add(std::move(receipt));
  }
}

}  // namespace gyre
