#include "node/crew.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/reflect/json.hpp>

#include "node/meters.hpp"

namespace gyre::node {
namespace {

// A worker ends by itself in time, unless it is stuck.
constexpr Duration grace_after_stop = std::chrono::seconds(1);

Barrier restore(const std::array<int, 2>& ends) {
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool has_state(const Child& child, Child::State state) {
  return child.state() == state;
}

}  // namespace

Crew::Crew(Loop& loop, const RunFolder& folder, Release release,
           std::optional<Succession::OfCrew> inherited)
    : loop_(loop),
      folder_(folder),
      release_(std::move(release)),
      listeners_(release_.settings.listeners()),
      certificates_(listeners_, inherited ? inherited->tls : TlsBundle::read(listeners_)),
      drained_(inherited ? restore(inherited->drained) : Barrier::create()),
      closed_(inherited ? restore(inherited->closed) : Barrier::create()),
      table_(inherited ? inherited->table : SlotTable::dealt_to(*release_.settings.workers)),
      hooks_{std::bind_front(&Crew::on_messages, this), std::bind_front(&Crew::restart, this),
             [this](Arrival arrival) { dispatcher_.take(std::move(arrival)); },
             std::bind_front(&Monitor::take, &monitor_),
             std::bind_front(&Monitor::on_gone, &monitor_)},
      dispatcher_(loop, release_.settings, table_, listeners_, children_),
      monitor_(loop, folder, release_, children_,
               inherited ? inherited->retired_metrics : metrics::Totals()) {
  if (inherited) {
    dispatcher_.restore(inherited->dispatcher);
    deaths_ = inherited->deaths;
    for (Child::Saved& saved : inherited->children) {
      children_.emplace_back(loop, saved.index, saved.id, hooks_).restore(std::move(saved));
    }
  } else {
    dispatcher_.open();
  }
  loop.set_timer(health_timer_, Duration::zero());
}

Succession::OfCrew Crew::save() const {
  Succession::OfCrew saved{.tls = certificates_.bundle(),
                           .drained = {drained_.ticket.number(), drained_.signal.number()},
                           .closed = {closed_.ticket.number(), closed_.signal.number()},
                           .table = table_,
                           .dispatcher = dispatcher_.save(),
                           .retired_metrics = monitor_.legacy(),
                           .deaths = deaths_};
  for (const Child& child : children_) {
    saved.children.push_back(child.save());
  }
  return saved;
}

void Crew::spawn(Child& child, const std::string& program, const Release& release, bool is_trial) {
  const Descriptor folder = folder_.share();
  std::vector<int> descriptors{release.saved.number(),   certificates_.file().number(),
                               folder.number(),          drained_.ticket.number(),
                               drained_.signal.number(), closed_.ticket.number(),
                               closed_.signal.number()};
  if (!is_trial) {
    std::ranges::copy(dispatcher_.sockets_for(child.index()), std::back_inserter(descriptors));
  }
  child.spawn(program,
              {child.index(), child.id(), getpid(), release.number, table_, is_trial,
               is_trial || (children_.empty() && child.index() == 0), log_level_},
              std::move(descriptors));
  for (const auto& [kind, told] : told_) {
    if (!is_trial) {
      child.tell(kind, told.first, told.second ? &told.second : nullptr);
    }
  }
}

WorkerId Crew::free_id() const {
  WorkerId id = 0;
  const auto has_it = [&](const Child& child) { return child.id() == id; };
  while (std::ranges::any_of(children_, has_it) || std::ranges::any_of(newcomers_, has_it)) {
    ++id;
  }
  return id;
}

void Crew::DismissNewcomers::operator()(Crew* crew) const {
  crew->newcomers_.clear();
  crew->exits_.clear();
}

Step<std::vector<Child*>> Crew::add(std::vector<unsigned> indexes) {
  const std::unique_ptr<Crew, DismissNewcomers> guard(this);
  std::vector<Child*> added;
  for (const unsigned index : indexes) {
    added.push_back(&newcomers_.emplace_back(loop_, index, free_id(), hooks_));
    spawn(*added.back(), own_program, release_, false);
  }
  co_await until([&] {
    return !exits_.empty() || std::ranges::all_of(newcomers_, [](const Child& child) {
      return has_state(child, Child::State::ready);
    });
  });
  if (!exits_.empty()) {
    throw Error(Code::internal, exits_.begin()->second.reason);
  }
  std::ranges::for_each(newcomers_, &Child::start_serving);
  children_.splice(children_.end(), newcomers_);
  dispatcher_.reconsider();
  co_return added;
}

Step<Manifest> Crew::try_out(const Release& release, std::string program) {
  const std::unique_ptr<Crew, DismissNewcomers> guard(this);
  Child& trial = newcomers_.emplace_back(loop_, 0, free_id(), hooks_);
  spawn(trial, program, release, true);
  co_await until([&] { return !exits_.empty(); });
  const std::string& reason = exits_.at(&trial).reason;
  if (!reason.empty()) {
    throw Error(Code::internal,
                trial.manifest().empty()
                    ? reason
                    : "a trial of the modules failed as it unloaded them: " + reason);
  }
  if (trial.readiness().protocol != node_protocol) {
    throw Error(Code::conflict,
                "that binary cannot work beside this one's workers; it needs a restart");
  }
  co_return from_json<Manifest>(trial.manifest());
}

void Crew::retire(Child& child) {
  if (child.state() == Child::State::down) {
    children_.remove_if([&](const Child& each) { return &each == &child; });
  } else {
    child.begin_retiring();
    child.order({Order::Verb::retire});
  }
  dispatcher_.reconsider();
}

Release Crew::replace_release(Release next) {
  std::swap(release_, next);
  log_level_.reset();
  log::configure(release_.settings.log, "master");
  dispatcher_.reconsider();
  return next;
}

void Crew::set_log_level(log::Level level) {
  log_level_ = level;
  log::configure({level, release_.settings.log.format}, "master");
  tell_all(ChannelMessage::Kind::log_level, to_json(level), nullptr);
}

void Crew::keep_told(ChannelMessage::Kind kind, std::string text, Descriptor file) {
  tell_all(kind, text, file ? &file : nullptr);
  told_[kind] = {std::move(text), std::move(file)};
}

void Crew::tell_all(ChannelMessage::Kind kind, const std::string& text, const Descriptor* file) {
  for (std::list<Child>* group : {&children_, &newcomers_}) {
    for (Child& child : *group) {
      child.tell(kind, text, file);
    }
  }
}

void Crew::publish(SlotTable table) {
  table.epoch = table_.epoch + 1;
  table_ = std::move(table);
  for (Child& child : children_) {
    child.order({.verb = Order::Verb::set_table, .table = table_});
  }
}

Step<Answer> Crew::answer_of(Child& child) {
  co_await until([&] { return !child.owes_answer(); });
  if (!child.answer()) {
    throw Error(Code::unavailable, fmt::format("worker {} ended meanwhile", child.index()));
  }
  if (child.answer()->failure) {
    throw Error(Code::internal, *child.answer()->failure);
  }
  co_return *child.answer();
}

Step<> Crew::until(std::function<bool()> condition) {
  while (!condition()) {
    WaitQueue::Place place(waiters_);
    co_await place;
  }
}

Step<> Crew::until_serving(std::vector<WorkerId> ids) {
  const auto is_awaited = [&](const Child& child) {
    return child.state() != Child::State::serving &&
           (ids.empty() || std::ranges::find(ids, child.id()) != ids.end());
  };
  try {
    co_await timeout(release_.settings.start_timeout,
                     until([&] { return std::ranges::none_of(children_, is_awaited); }));
  } catch (const Error& error) {
    throw Error(error.code(), "not every worker is serving; see gyre status and the log");
  }
}

void Crew::on_messages(Child& child) {
  const std::string& fallback = child.readiness().fallback_reason;
  if (child.state() == Child::State::ready && !fallback.empty() && fallback != logged_fallback_) {
    logged_fallback_ = fallback;
    log::warning("using epoll", {{"worker", child.index()}, {"reason", fallback}});
  }
  if (child.state() == Child::State::ready && child.spawn_count() > 1) {
    child.start_serving();
    log::info("worker replaced", {{"worker", child.index()}, {"worker_pid", child.pid()}});
  }
  dispatcher_.reconsider();
  waiters_.wake_all();
}

void Crew::reap() {
  for (Child& child : newcomers_) {
    if (std::optional<Child::Exit> exit = child.reap()) {
      exits_.emplace(&child, std::move(*exit));
    }
  }
  children_.remove_if([&](Child& child) {
    const bool is_leaving = is_stopping_ || child.state() == Child::State::retiring;
    const std::optional<Child::Exit> exit = child.reap();
    if (exit && !is_stopping_) {
      ++deaths_[child.id()];
    }
    if (exit && !is_leaving) {
      on_exit(child, *exit);
    } else if (exit && !exit->reason.empty()) {
      log::warning("worker did not stop cleanly",
                   {{"worker", child.index()}, {"reason", exit->reason}});
    }
    return exit && is_leaving && !is_stopping_;
  });
  dispatcher_.reconsider();
  waiters_.wake_all();
}

void Crew::on_exit(Child& child, const Child::Exit& exit) {
  metrics::series(loop_, meters::restarts).add();
  schedule_restart(child, exit.reason.empty() ? "exited" : exit.reason);
  if (exit.is_own_fault && on_crash) {
    on_crash(exit.reason);
  }
}

void Crew::schedule_restart(Child& child, std::string_view reason) {
  log::error(
      "worker ended",
      {{"worker", child.index()}, {"reason", reason}, {"restart_in", child.schedule_restart()}});
}

void Crew::restart(Child& child) {
  try {
    spawn(child, own_program, release_, false);
  } catch (const Error& error) {
    schedule_restart(child, error.message());
  }
}

void Crew::check_health() {
  const Duration period = heartbeat_period(release_.settings.hang_timeout);
  if (certificates_.refresh()) {
    tell_all(ChannelMessage::Kind::certificates, "", &certificates_.file());
  }
  for (std::list<Child>* group : {&children_, &newcomers_}) {
    for (Child& child : *group) {
      check_health_of(child, period);
    }
  }
  loop_.set_timer(health_timer_, period);
}

// Silence is counted in periods, not read from the clock, so a pause of the whole machine or
// container does not look like a hang.
void Crew::check_health_of(Child& child, Duration period) const {
  const NodeSettings& settings = release_.settings;
  const Duration silence = period * (child.count_silence() - 1);
  if (child.state() == Child::State::starting) {
    if (silence >= settings.start_timeout) {
      child.kill(
          fmt::format("the modules did not load within {}; raise start_timeout if they need longer",
                      to_text(settings.start_timeout)));
    }
  } else if (silence >= settings.hang_timeout) {
    child.kill(fmt::format("its loop was stuck for hang_timeout ({}), so it was killed",
                           to_text(settings.hang_timeout)));
  }
}

Step<> Crew::stop() {
  is_stopping_ = true;
  std::ranges::for_each(children_, &Child::cancel_restart);
  co_await dispatcher_.finish();
  drained_.arrive();
  closed_.arrive();
  for (Child& child : children_) {
    if (child.state() == Child::State::starting) {
      child.kill("it was still loading the modules");
    }
    child.drain();
  }
  MemberTimer<Crew, &Crew::kill_all> last_resort(*this);
  loop_.set_timer(last_resort,
                  later(loop_.now() + grace_after_stop, release_.settings.longest_stop()));
  co_await until([&] {
    return std::ranges::all_of(
        children_, [](const Child& child) { return has_state(child, Child::State::down); });
  });
  co_await monitor_.finish();
}

void Crew::kill_all() {
  for (Child& child : children_) {
    child.kill("it was killed before it had drained");
  }
}

}  // namespace gyre::node
