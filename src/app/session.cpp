#include "app/session.hpp"

#include <fmt/core.h>

#include <gyre/core/loop.hpp>
#include <gyre/reflect/footprint.hpp>

#include "app/call_chain.hpp"
#include "app/session_host.hpp"
#include "app/session_job.hpp"

namespace gyre {
namespace {

// Measuring a large state after every call would make each call cost as much as the state. So it is
// measured once its methods have run for a few times as long as that takes, which also bounds how
// far it can have grown meanwhile.
constexpr std::size_t values_measured_freely = 16;
constexpr std::chrono::nanoseconds work_per_value_measured{20};

// The allocator's headers, and the entry in the table.
constexpr std::size_t overhead_per_allocation = 48;

}  // namespace

class Session::Alarm final : private Timer, private Caller {
 public:
  Alarm(Session& session, const std::string& name, const SessionMethod& method,
        std::string_view arguments, Duration period)
      : session_(session), name_(name), method_(method), arguments_(arguments), period_(period) {
    host().add_memory(footprint());
  }
  ~Alarm() override { host().remove_memory(footprint()); }

  void set(Duration delay) {
    host().loop().set_timer(*this, later(host().loop().read_clock(), delay));
  }

 private:
  SessionHost& host() const { return session_.kind_.host(); }
  std::size_t footprint() const {
    return sizeof(Alarm) + (2 * (name_.size() + overhead_per_allocation)) + arguments_.size();
  }

  void on_timer() override {
    if (!host().is_closing()) {
      SessionJob* job = session_.enqueue({.arguments = arguments_}, &method_);
      job->is_from_timer = true;
      job->report_to(*this);
    }
  }

  void on_outcome(Outcome outcome) override {
    if (outcome.code != Code::ok) {
      log_unattended_failure(session_, method_.name, outcome);
    }
    if (period_ == Duration::zero()) {
      session_.cancel_timer(std::string(name_));
      return;
    }
    const auto missed = (host().loop().read_clock() - due()) / period_;
    host().loop().set_timer(*this, due() + period_ * (missed + 1));
  }

  Session& session_;
  std::string name_;
  const SessionMethod& method_;
  std::string arguments_;
  Duration period_;
};

Session::Session(SessionKind& kind, std::string_view key, Slot slot)
    : kind_(kind), key_(key), slot_(slot) {}

Session::~Session() {
  alarms_.reset();
  for (List<SessionJob>* jobs : {&running_, &mailbox_}) {
    while (SessionJob* job = jobs->pop_front()) {
      delete job;
    }
  }
  drop_object();
}

HeldCall* Session::submit(const Call& call, const SessionMethod* method, Outcome& outcome) {
  const bool is_clear = !is_held_ && mailbox_.empty() && ending_ == Ending::none;
  const bool needs_hook = !object_ && kind_.type().on_load;
  if (is_clear && method != nullptr && method->run != nullptr && !needs_hook &&
      (object_ || call.mode == CallMode::create)) {
    outcome = run_now(*method, call.arguments);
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
    outcome = Outcome::failure(
        Code::overloaded,
        fmt::format("the mailbox of {} is full, with {} calls; [session.{}] mailbox sets its size",
                    describe_session(kind_.name(), key_), waiting_count_, kind_.name()));
  } else if (is_busy() && !call.arguments.empty() && kind_.host().is_full()) {
    outcome = kind_.host().memory_refusal();
  } else {
    return enqueue(call, method);
  }
  schedule();
  return nullptr;
}

SessionJob* Session::enqueue(const Call& call, const SessionMethod* method) {
  auto* job = new SessionJob(*this, method, call);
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
  if (!object_ && !is_busy()) {
    kind_.remove(*this);
  }
}

// Takes the next step, and says whether there may be another.
bool Session::advance() {
  if (is_held_) {
    return false;
  }
  if (ending_ == Ending::erase) {
    if (!running_.empty()) {
      return false;
    }
    drop_object();
  }
  if (mailbox_.empty()) {
    if (kind_.host().is_closing() && object_ && running_.empty() && kind_.type().on_idle) {
      start_hook(kind_.type().on_idle, {});
      return true;
    }
    return false;
  }
  SessionJob& job = mailbox_.front();
  if (!object_ && job.mode() != CallMode::create) {
    finish_first(Outcome::absent());
  } else if (job.mode() == CallMode::erase) {
    if (!running_.empty()) {
      cancel_running();
      return false;
    }
    finish_first({});
    drop_object();
  } else if (Outcome refused = object_ ? refusal(*job.method()) : create();
             refused.code != Code::ok && !job.is_from_timer) {
    finish_first(std::move(refused));
  } else if (std::exchange(is_new_, false) && kind_.type().on_load) {
    start_hook(kind_.type().on_load, job.chain());
  } else {
    --waiting_count_;
    start(job);
  }
  return true;
}

void Session::finish_first(Outcome outcome) {
  --waiting_count_;
  mailbox_.pop_front()->finish(std::move(outcome));
}

// A state that owns no heap cannot grow, and a const method does not grow it.
Outcome Session::refusal(const SessionMethod& method) const {
  if (kind_.host().is_full() && kind_.can_grow() && !method.is_const) [[unlikely]] {
    return kind_.host().memory_refusal();
  }
  return {};
}

Outcome Session::create() {
  SessionHost& host = kind_.host();
  if (!host.has_room_for_new()) {
    return host.memory_refusal();
  }
  try {
    object_ = kind_.make(this);
  } catch (...) {
    return Outcome::failure(to_error(std::current_exception()));
  }
  host.on_created(kind_);
  is_new_ = true;
  last_used_ = host.loop().now();
  host.loop().set_timer(*this, kind_.options().idle);
  charge(0);
  return {};
}

Outcome Session::run_now(const SessionMethod& method, std::string_view arguments) {
  Outcome outcome = object_ ? refusal(method) : create();
  if (outcome.code == Code::ok) {
    before_method();
    outcome = run_method(method, object_.get(), arguments);
    after_method(method);
  }
  if (!object_ || ending_ != Ending::none || kind_.host().is_closing()) {
    schedule();
  }
  return outcome;
}

void Session::start(SessionJob& job) {
  is_held_ = !job.method()->interleaves;
  running_.push_back(job);
  before_method();
  job.begin(object_.get());
}

void Session::start_hook(const SessionMethod& hook, std::string_view chain) {
  start(*new SessionJob(*this, &hook, {.chain = chain}));
}

void Session::on_job_finished(SessionJob& job, Outcome outcome) {
  const SessionMethod& method = *job.method();
  const bool has_failed = outcome.code != Code::ok;
  is_held_ = is_held_ && method.interleaves;
  job.Link<SessionJob>::unlink();
  after_method(method);
  schedule();
  if (&method == &kind_.type().on_load && (has_failed || ending_ == Ending::erase)) {
    // The call that needed the Session hears why there is none. The next one tries again.
    drop_object();
    if (!mailbox_.empty() && mailbox_.front().mode() == CallMode::create) {
      finish_first(has_failed ? std::exchange(outcome, {})
                              : Outcome::failure(Code::not_found, "there is no such thing"));
    }
  } else if (&method == &kind_.type().on_idle && (!has_failed || kind_.host().is_closing())) {
    // After a failure the state stays, since the hook may have been there to save it.
    ending_ = Ending::erase;
  }
  job.finish(std::move(outcome));
}

void Session::before_method() {
  if (work_until_measure_.count() > 0) {
    last_used_ = kind_.host().loop().read_clock();
  }
}

void Session::after_method(const SessionMethod& method) {
  Loop& loop = kind_.host().loop();
  const bool may_have_grown = kind_.can_grow() && !method.is_const;
  if (may_have_grown && work_until_measure_.count() > 0) {
    work_until_measure_ -= loop.read_clock() - last_used_;
  }
  last_used_ = loop.now();
  if (may_have_grown && work_until_measure_.count() <= 0) {
    const reflect::Footprint footprint = reflect::measure(*kind_.type().state, object_.get());
    const std::size_t dear = footprint.visited > values_measured_freely ? footprint.visited : 0;
    work_until_measure_ = work_per_value_measured * dear;
    charge(footprint.bytes);
  }
  if (ending_ == Ending::erase) {
    cancel_running();
  }
}

// An interleaved method may be waiting for a call that is behind the erase.
void Session::cancel_running() {
  for (SessionJob& job : running_) {
    job.cancel(Code::cancelled);
  }
}

void Session::charge(std::size_t heap_bytes) {
  kind_.host().remove_memory(charged_bytes_);
  charged_bytes_ = sizeof(Session) + key_.size() + kind_.type().state->size +
                   overhead_per_allocation + heap_bytes;
  kind_.host().add_memory(charged_bytes_);
}

void Session::on_timer() {
  Loop& loop = kind_.host().loop();
  const Duration idle = kind_.options().idle;
  if (is_busy() || (alarms_ && !alarms_->empty())) {
    last_used_ = loop.now();
  }
  if (later(last_used_, idle) > loop.now()) {
    loop.set_timer(*this, later(last_used_, idle));
  } else if (kind_.type().on_idle && ending_ == Ending::none) {
    loop.set_timer(*this, idle);
    start_hook(kind_.type().on_idle, {});
  } else {
    ending_ = Ending::erase;
    schedule();
  }
}

void Session::drop_object() {
  if (object_) {
    object_ = {};
    kind_.host().on_dropped(kind_);
    kind_.host().remove_memory(std::exchange(charged_bytes_, 0));
  }
  alarms_.reset();
  Timer::cancel_timer();
  ending_ = Ending::none;
  work_until_measure_ = {};
}

void Session::set_timer(const std::string& name, std::string_view method, const Buffer& arguments,
                        Duration delay, bool repeats) {
  const SessionMethod& listed = kind_.method(method);
  if (repeats && delay <= Duration::zero()) {
    throw Error(Code::internal, "the period of a Session's timer must be at least 1ms");
  }
  if (!alarms_) {
    alarms_ = std::make_unique<std::map<std::string, Alarm>>();
  }
  if (alarms_->erase(name) == 0 && kind_.host().is_full()) {
    throw Error(Code::overloaded, std::string(kind_.host().memory_refusal().payload.view()));
  }
  const Duration period = repeats ? delay : Duration::zero();
  alarms_->try_emplace(name, *this, name, listed, arguments.view(), period)
      .first->second.set(delay);
}

void Session::cancel_timer(const std::string& name) {
  if (alarms_) {
    alarms_->erase(name);
  }
}

}  // namespace gyre
