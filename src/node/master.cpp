#include "node/master.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include <gyre/core/error.hpp>
#include <gyre/reflect/json.hpp>

#include "node/memory_file.hpp"
#include "node/module_files.hpp"

namespace gyre::node {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_healthy_life = 1s;
constexpr unsigned early_deaths_without_delay = 3;
constexpr Duration first_delay = 100ms;
constexpr Duration longest_delay = 5s;

// A worker ends by itself in time, unless it is stuck.
constexpr Duration grace_after_drain = 1s;

NodeSettings prepare(reflect::Document& document) {
  NodeSettings settings = NodeSettings::read(document);
  check_module_files(document, settings);
  log::configure(settings.log, "master");
  // If whoever started us ignores SIGCHLD, the kernel would reap workers without telling.
  std::signal(SIGCHLD, SIG_DFL);
  return settings;
}

}  // namespace

Master::Master(reflect::Document document)
    : document_(std::move(document)),
      settings_(prepare(document_)),
      folder_(RunFolder::claim(settings_.state_dir.text)),
      saved_document_(write_memory_file(document_.save())),
      loop_({.io = settings_.io, .receive_buffers = 8}),
      signals_(loop_, {SIGCHLD, SIGINT, SIGTERM, SIGHUP},
               [this](int number) { on_signal(number); }),
      dispatcher_(loop_, settings_, listeners_, children_),
      control_(loop_, folder_, [this](std::string_view command) { return answer(command); }) {
  copy_module_files(settings_, folder_);
  for (unsigned index = 0; index < *settings_.workers; ++index) {
    children_.emplace_back(loop_, index, [this](Child& child) { on_news(child); });
    restarts_.emplace_back(*this, children_.back());
  }
}

Master::~Master() {
  folder_.clear();
}

void Master::run() {
  for (Child& child : children_) {
    spawn(child);
  }
  loop_.set_timer(health_timer_, heartbeat_period(settings_.hang_timeout));
  loop_.run();
  if (start_failure_) {
    throw Error(Code::internal, *start_failure_);
  }
  log::info("stopped");
}

void Master::spawn(Child& child) {
  const Descriptor folder = folder_.share();
  std::vector<int> descriptors{saved_document_.number(), certificates_.file().number(),
                               folder.number(),          drained_.ticket.number(),
                               drained_.signal.number(), closed_.ticket.number(),
                               closed_.signal.number()};
  std::ranges::copy(dispatcher_.sockets_for(child), std::back_inserter(descriptors));
  child.spawn({child.index(), *settings_.workers, getpid()}, descriptors);
}

// The first workers start together, so that none calls a Session whose owner is not yet there.
void Master::on_news(Child& child) {
  const auto is_ready = [](const Child& each) { return each.state() == Child::State::ready; };
  const std::string& fallback = child.readiness().fallback_reason;
  if (is_ready(child) && !fallback.empty() && fallback != logged_fallback_) {
    logged_fallback_ = fallback;
    log::warning("using epoll", {{"worker", child.index()}, {"reason", logged_fallback_}});
  }
  if (state_ == NodeState::starting && std::ranges::all_of(children_, is_ready)) {
    state_ = NodeState::serving;
    std::ranges::for_each(children_, &Child::start_serving);
    for (const Status::Listener& listener : status().listeners) {
      log::info("serving", {{"listen", listener.address},
                            {"protocol", listener.protocol},
                            {"tls", listener.tls},
                            {"workers", children_.size()},
                            {"io", children_.front().readiness().io}});
    }
  } else if (state_ == NodeState::serving && is_ready(child)) {
    child.start_serving();
    log::info("worker replaced", {{"worker", child.index()}, {"worker_pid", child.pid()}});
  }
  dispatcher_.reconsider();
}

void Master::on_signal(int number) {
  if (number == SIGCHLD) {
    reap();
  } else if (number == SIGHUP) {
    log::info("ignoring SIGHUP");
  } else if (state_ == NodeState::stopping && number == SIGINT) {
    kill_workers();
  } else {
    stop();
  }
}

void Master::reap() {
  for (Child& child : children_) {
    const std::optional<std::string> how = child.reap();
    if (!how) {
      continue;
    }
    if (state_ == NodeState::starting) {
      start_failure_ = start_failure_.value_or(how->empty() ? "a worker exited" : *how);
      loop_.stop();
    } else if (state_ == NodeState::serving) {
      restarts_[child.index()].schedule(how->empty() ? "exited" : *how);
    } else if (!how->empty()) {
      log::warning("worker did not stop cleanly", {{"worker", child.index()}, {"reason", *how}});
    }
  }
  dispatcher_.reconsider();
  end_if_all_down();
}

void Master::Restart::schedule(std::string_view reason) {
  const bool died_young = master_.loop_.now() - child_.spawned_at() < shortest_healthy_life;
  early_deaths_ = died_young ? early_deaths_ + 1 : 0;
  Duration delay = 0ms;
  if (early_deaths_ > early_deaths_without_delay) {
    const unsigned doublings = std::min(early_deaths_ - early_deaths_without_delay - 1, 16U);
    delay = std::min(first_delay * (1 << doublings), longest_delay);
  }
  log::error("worker ended",
             {{"worker", child_.index()}, {"reason", reason}, {"restart_in", delay}});
  master_.loop_.set_timer(*this, delay);
}

void Master::Restart::on_timer() {
  try {
    master_.spawn(child_);
  } catch (const Error& error) {
    schedule(error.message());
  }
}

// Silence is counted in periods, not read from the clock, so a pause of the whole machine or
// container does not look like a hang.
void Master::check_health() {
  const Duration period = heartbeat_period(settings_.hang_timeout);
  certificates_.refresh();
  for (Child& child : children_) {
    child.update_certificates(certificates_.file(), certificates_.version());
    if (child.state() == Child::State::down) {
      continue;
    }
    const Duration silence = period * (child.count_silence() - 1);
    if (child.state() == Child::State::starting) {
      if (silence >= settings_.start_timeout) {
        child.kill(
            fmt::format("the modules did not load within {}; raise start_timeout if they "
                        "need longer",
                        to_text(settings_.start_timeout)));
      }
    } else if (silence >= settings_.hang_timeout) {
      child.kill(fmt::format("its loop was stuck for hang_timeout ({}), so it was killed",
                             to_text(settings_.hang_timeout)));
    }
  }
  loop_.set_timer(health_timer_, period);
}

void Master::stop() {
  if (std::exchange(state_, NodeState::stopping) == NodeState::stopping) {
    return;
  }
  log::info("stopping", {{"drain_timeout", settings_.drain_timeout}});
  std::ranges::for_each(restarts_, &Restart::cancel_timer);
  dispatcher_.finish([this] { drain_workers(); });
}

void Master::drain_workers() {
  drained_.arrive();
  closed_.arrive();
  for (Child& child : children_) {
    if (child.state() == Child::State::starting) {
      child.kill("it was still loading the modules");
    }
    child.drain();
  }
  loop_.set_timer(kill_timer_, later(loop_.now() + grace_after_drain, settings_.longest_stop()));
  end_if_all_down();
}

void Master::kill_workers() {
  for (Child& child : children_) {
    child.kill("it was killed before it had drained");
  }
}

void Master::end_if_all_down() {
  const auto is_down = [](const Child& child) { return child.state() == Child::State::down; };
  if (state_ == NodeState::stopping && std::ranges::all_of(children_, is_down)) {
    loop_.stop();
  }
}

std::string Master::answer(std::string_view command) {
  if (command == "stop") {
    stop();
  } else if (command != "status") {
    return {};
  }
  return to_json(status());
}

Status Master::status() const {
  Status status{
      .state = state_, .pid = getpid(), .uptime_seconds = (loop_.now() - started_at_) / 1s};
  for (std::size_t index = 0; index < listeners_.size(); ++index) {
    const Listener& listener = listeners_[index];
    status.listeners.push_back({listener.name, dispatcher_.address(index).to_string(),
                                *listener.protocol, listener.tls.has_value()});
  }
  for (const Child& child : children_) {
    const Report& report = child.report();
    status.workers.push_back({child.index(), child.pid(), child.state(), child.readiness().io,
                              child.load(), report.sessions, report.session_bytes,
                              child.spawn_count() - 1});
  }
  return status;
}

}  // namespace gyre::node
