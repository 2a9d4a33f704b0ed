#include "app/durable_session.hpp"

#include <fmt/core.h>
#include <sys/random.h>

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/core/descriptor.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>

#include "app/call_chain.hpp"
#include "app/session_host.hpp"
#include "app/session_job.hpp"

namespace gyre {
namespace {

constexpr std::size_t most_looked_up = 256;

std::int64_t draw_fence() {
  std::int64_t fence = 0;
  check_system_call(static_cast<int>(getrandom(&fence, sizeof fence, 0)), "getrandom");
  return fence;
}

}  // namespace

DurableSession::~DurableSession() {
  // A running method may be inside one of this object's Steps.
  delete_jobs();
  for (Round* round : {&committing_, &pending_}) {
    while (SessionJob* job = round->jobs.pop_front()) {
      delete job;
    }
    release(*round, nullptr);
  }
  set_image(std::nullopt);
}

Keeper& DurableSession::keeper() const {
  return kind().host().keeper();
}

bool DurableSession::is_busy() const {
  return Session::is_busy() || pending_.change || committing_.change || phase_ == Phase::looking_up;
}

bool DurableSession::is_ready() {
  if (phase_ == Phase::doomed) {
    unload();
  }
  if (is_retired_) {
    unload_if_quiet();
  }
  if (phase_ == Phase::unloaded && (std::exchange(is_wanted_, false) || !mailbox_.empty())) {
    phase_ = Phase::loading;
    fence_ = draw_fence();
    pending_change();
  } else if (phase_ == Phase::ready && !mailbox_.empty() && mailbox_.front().needs_lookup) {
    phase_ = Phase::looking_up;
    lookup_ = std::make_unique<Scope>(kind().host().loop());
    lookup_->adopt(look_up_receipts());
  } else if (mailbox_.empty() && phase_ != Phase::looking_up) {
    receipts_.reset();
    lookup_.reset();
  }
  return phase_ == Phase::ready;
}

// Each call that was looked up before has run by now, so only receipts that the store may not have
// yet need to stay in memory.
Step<> DurableSession::look_up_receipts() {
  receipts_.reset();
  for (const Round* round : {&committing_, &pending_}) {
    if (round->change) {
      for (const Receipt& receipt : round->change->receipts) {
        receipts().add(receipt);
      }
    }
  }
  std::vector<std::string> wanted;
  for (SessionJob& job : mailbox_) {
    if (wanted.size() == most_looked_up) {
      break;
    }
    if (std::exchange(job.needs_lookup, false)) {
      wanted.emplace_back(job.once());
    }
  }
  try {
    for (Receipt& found :
         co_await timeout(kind().options().time_limit,
                          keeper().store().find_receipts(kind().name(), key(), wanted))) {
      receipts().add(std::move(found));
    }
  } catch (const Error& error) {
    fail_mailbox(Outcome::failure(
        Code::unavailable, fmt::format("cannot look up an idempotency key of {}: {}",
                                       describe_session(kind().name(), key()), error.message())));
  }
  phase_ = Phase::ready;
  schedule();
}

void DurableSession::keep_receipt(Receipt receipt) {
  pending_change().receipts.push_back(receipt);
  Session::keep_receipt(std::move(receipt));
}

void DurableSession::check_in_method() const {
  if (running_.empty()) {
    throw Error(Code::internal, "a durable Session's Log or Topic is used outside its methods");
  }
}

DurableSession::Draft& DurableSession::draft() {
  draft_ = draft_ ? std::move(draft_) : std::make_unique<Draft>();
  return *draft_;
}

void DurableSession::post_after_commit(PostedCalls& way, PostedCall call) {
  check_in_method();
  draft().posts.emplace_back(&way, std::move(call));
}

void DurableSession::change_timer(const std::string& name, std::optional<AlarmSetting> setting) {
  if (running_.empty()) {
    Session::change_timer(name, std::move(setting));
    pending_change();
    return;
  }

  draft().timers.emplace_back(name, std::move(setting));
}

void DurableSession::after_method(SessionJob& job, Outcome& outcome) {
  if (phase_ == Phase::doomed) {
    outcome = Outcome::failure(doom_->error());
    is_ending_ = false;
    return;
  }
  called_at_ = wall_now();
  try {
    if (outcome.code == Code::ok) {
      keep_effects(job.method());
    }
  } catch (...) {
    outcome = Outcome::failure(
        Code::internal, fmt::format("cannot store {}: {}", describe_session(kind().name(), key()),
                                    to_error(std::current_exception()).message()));
  }
  if (outcome.code != Code::ok) {
    undo_method();
  } else if (draft_ && !draft_->posts.empty()) {
    pending_change();
    std::ranges::move(draft_->posts, std::back_inserter(pending_.posts));
  }
  draft_.reset();
  if (image_ && called_at_ >= wall_after(stored_called_at_, kind().idle() / idle_fraction)) {
    pending_change();
  }
}

void DurableSession::keep_effects(const SessionMethod& method) {
  if (is_ending_ || !state_.exists()) {
    end();
    return;
  }
  if (!method.is_const || !image_) {
    SavedState saved = state_.save();
    if (saved.json.size() > kind().options().max_state.bytes) {
      throw Error(Code::internal,
                  fmt::format("its state would be {} bytes, which is above its max_state; keep "
                              "what grows in a gyre::Log",
                              saved.json.size()));
    }
    if (!image_ || image_->version != saved.version || image_->json != saved.json) {
      set_image(std::move(saved));
      pending_change();
    }
  }
  if (!draft_) {
    return;
  }
  Change& change = pending_change();
  for (auto& [name, setting] : draft_->timers) {
    Session::change_timer(name, std::move(setting));
  }
  for (const auto& [log, bounds] : draft_->bounds) {
    if (std::exchange(bounds_[log], bounds).first != bounds.first) {
      change.trims[log] = bounds.first;
    }
  }
  for (Appended& appended : draft_->appends) {
    const std::size_t bytes = sizeof appended + appended.entry.json.size();
    pending_.bytes += bytes;
    kind().host().add_memory(bytes);
    change.appends.push_back(std::move(appended));
  }
}

void DurableSession::undo_method() {
  is_ending_ = false;
  if (image_) {
    state_.restore(*image_);
  } else {
    Session::end();
  }
}

void DurableSession::set_image(std::optional<SavedState> image) {
  kind().host().remove_memory(image_ ? sizeof(*this) + image_->json.size() : 0);
  image_ = std::move(image);
  kind().host().add_memory(image_ ? sizeof(*this) + image_->json.size() : 0);
}

void DurableSession::end() {
  Session::end();
  bounds_.clear();
  if (image_ && phase_ != Phase::doomed) {
    set_image(std::nullopt);
    Change& change = pending_change();
    change.wipes_logs = true;
    change.appends.clear();
    change.trims.clear();
  }
}

// Even a failure, or a reply that changed nothing, may tell of state that is not stored yet.
void DurableSession::conclude(SessionJob& job, Outcome outcome) {
  keeper().note_use(*this);
  if (job.is_from_timer && phase_ != Phase::doomed) {
    // The timer moves on in the same commit as its call's effects.
    job.answer(std::exchange(outcome, {}));
    pending_change();
  }
  if (image_ && !has_timers() && kind().idle() != forever) {
    set_idle_timer();
  }
  Round& round = pending_.change ? pending_ : committing_;
  if (round.change) {
    job.held_outcome = std::move(outcome);
    round.jobs.push_back(job);
    ++waiting_count_;
  } else {
    job.finish(std::move(outcome));
  }
}

// A round counts as a job, so that neither a move nor a stop goes on before it has ended.
Change& DurableSession::pending_change() {
  if (!pending_.change) {
    pending_.change = std::make_shared<Change>();
    kind().host().on_job_added(kind().role(), slot(), 0);
    commit_soon();
  }
  return *pending_.change;
}

void DurableSession::commit_soon() {
  if (pending_.change && !committing_.change) {
    keeper().enqueue(*this);
  }
}

std::shared_ptr<Change> DurableSession::take_change() {
  committing_.change = std::exchange(pending_.change, {});
  committing_.jobs.splice(pending_.jobs);
  committing_.posts = std::exchange(pending_.posts, {});
  committing_.bytes = std::exchange(pending_.bytes, 0);
  Change& change = *committing_.change;
  change.type = kind().name();
  change.key = key();
  change.fence = fence_;
  if (phase_ != Phase::loading) {
    change.kind = has_row_ ? Change::Kind::update : Change::Kind::insert;
    has_row_ = image_.has_value();
  }
  if (image_) {
    stored_called_at_ = called_at_;
    change.row = {*image_, save_extras(change.wake_at), called_at_};
  }
  return committing_.change;
}

void DurableSession::on_committed(const std::optional<Error>& failure) {
  const std::shared_ptr<Change> change = committing_.change;
  const bool is_loading = phase_ == Phase::loading;
  const auto give_up = [&](Code code, std::string_view cause) {
    fail(Outcome::failure(code, fmt::format("cannot {} {}: {}", is_loading ? "load" : "store",
                                            describe_session(kind().name(), key()), cause)));
  };
  if (failure) {
    const bool is_in_doubt = failure->code() == Code::outcome_unknown && !is_loading;
    give_up(is_in_doubt ? Code::outcome_unknown : Code::unavailable, failure->message());
  } else if (change->was_fenced) {
    give_up(Code::unavailable, "another process has taken it over");
  } else {
    for (const auto& [way, call] : committing_.posts) {
      way->post(call);
    }
    release(committing_, nullptr);
    try {
      if (is_loading) {
        load(*change);
      }
    } catch (const Error& error) {
      give_up(Code::internal, error.message());
    }
    commit_soon();
  }
  schedule();
}

void DurableSession::release(Round& round, const Outcome* failure) {
  while (SessionJob* job = round.jobs.pop_front()) {
    --waiting_count_;
    job->finish(failure != nullptr ? Outcome::failure(failure->error())
                                   : std::move(*job->held_outcome));
  }
  round.posts.clear();
  if (std::exchange(round.change, {})) {
    kind().host().on_job_removed(kind().role(), slot(), std::exchange(round.bytes, 0));
  }
}

void DurableSession::fail(const Outcome& failure) {
  if (phase_ == Phase::loading) {
    fail_mailbox(failure);
  }
  release(committing_, &failure);
  // What ran later was never sent, so its fate is not in doubt.
  doom_ = std::make_unique<Outcome>(Outcome::failure(Code::unavailable, failure.payload.view()));
  release(pending_, doom_.get());
  lookup_.reset();
  phase_ = Phase::doomed;
}

void DurableSession::fail_calls() {
  Session::fail_calls();
  fail(Outcome::failure(Code::outcome_unknown, "the Session went to another node during a commit"));
}

}  // namespace gyre
