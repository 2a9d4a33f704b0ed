#include "node/master.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <numeric>

#include <gyre/core/offload.hpp>
#include <gyre/net/connection.hpp>
#include <gyre/net/pipe.hpp>
#include <gyre/net/stages.hpp>

#include "net/endpoint.hpp"
#include "node/meters.hpp"
#include "node/scaling.hpp"
#include "node/service_manager.hpp"

namespace gyre::node {
namespace {

Release first_release(Source source) {
  reflect::Document document = reflect::Document::load(source.file, source.overrides);
  source.file = std::filesystem::absolute(source.file);
  Release release(1, std::move(source), std::move(document));
  check_module_files(release.document, release.settings);
  return release;
}

Release inherited_release(const Succession& succession) {
  Release release(succession.release, succession.source,
                  reflect::Document::restore(succession.document));
  release.manifest = succession.manifest;
  return release;
}

RunFolder take_folder(const NodeSettings& settings, const std::optional<Succession>& succession) {
  log::configure(settings.log, "master");
  // If whoever started us ignores SIGCHLD, the kernel would reap workers without telling.
  std::signal(SIGCHLD, SIG_DFL);
  if (succession) {
    return {Descriptor(succession->folder), RunFolder::path_in(settings.state_dir.text), getpid()};
  }
  return RunFolder::claim(settings.state_dir.text);
}

// The client may have given up, and this Step may have been cancelled.
void answer(const net::Socket& client, const Reply& reply) {
  if (client.is_open()) {
    client.endpoint().output().append(encode(reply));
  }
}

}  // namespace

Master::Master(const Source& source, Membership::Maker make_membership)
    : Master(first_release(source), std::nullopt, make_membership) {
  crew_.release().copy_modules(folder_);
}

Master::Master(const Succession& succession, Membership::Maker make_membership)
    : Master(inherited_release(succession), succession, make_membership) {}

Master::Master(Release release, std::optional<Succession> succession,
               Membership::Maker make_membership)
    : inherited_(std::move(succession)),
      folder_(take_folder(release.settings, inherited_)),
      loop_({.io = release.settings.io, .receive_buffers = 8}),
      signals_(loop_, {SIGCHLD, SIGINT, SIGTERM, SIGHUP},
               [this](int number) { on_signal(number); }),
      crew_(loop_, folder_, std::move(release),
            inherited_ ? std::optional(inherited_->crew) : std::nullopt),
      swapper_(crew_, inherited_ ? inherited_->history : ShapeHistory()),
      control_(folder_.fresh_control_socket().to_string(), {.idle_timeout = forever}) {
  check_system_call(chmod(folder_.control_socket().host().c_str(), S_IRUSR | S_IWUSR),
                    "cannot protect the control socket");
  if (crew_.release().settings.admin.listen) {
    admin_.emplace(loop_, folder_, crew_.release(),
                   Descriptor(inherited_ ? inherited_->admin : -1));
  }
  if (crew_.release().settings.cluster.etcd) {
    membership_ = make_membership({crew_, swapper_, one_change_,
                                   [this](Request request) { return change(std::move(request)); }},
                                  inherited_ ? inherited_->cluster : std::nullopt);
  }
  for (const char* what : {"reload", "rollback", "scale", "upgrade"}) {
    for (const char* result : {"done", "failed"}) {
      metrics::series(loop_, meters::changes, {what, result});
    }
  }
  crew_.on_crash = [this](const std::string& reason) {
    if (swapper_.is_on_probation()) {
      changes_.adopt(roll_back_unasked(reason));
    }
  };
}

Master::~Master() {
  folder_.clear();
}

void Master::run(std::function<Step<>()> companion) {
  has_companion_ = companion != nullptr;
  controlling_.adopt(net::serve(control_, std::bind_front(&Master::attend, this)));
  changes_.adopt(start(std::move(companion)));
  changes_.adopt(sleep(forever));
  gyre::run(loop_, changes_.join());
  leaving_.adopt(leave());
  gyre::run(loop_, leaving_.join());
  gyre::run(loop_, crew_.stop());
  if (membership_) {
    gyre::run(loop_, membership_->withdraw());
  }
  log::info("stopped");
}

// The node is no longer ready, but serves on until its load balancer has seen that.
Step<> Master::leave() {
  const TimePoint end = later(loop_.now(), crew_.release().settings.stop_delay);
  if (membership_) {
    co_await membership_->leave();
  }
  if (loop_.now() < end) {
    co_await sleep(std::chrono::ceil<Duration>(end - loop_.now()));
  }
}

Membership& Master::membership() {
  if (!membership_) {
    throw Error(Code::conflict, "this node is not in a cluster, as it has no cluster.etcd");
  }
  return *membership_;
}

Step<> Master::start(std::function<Step<>()> companion) {
  if (inherited_) {
    co_await finish_upgrade();
    co_return;
  }
  {
    const Mutex::Guard turn = co_await one_change_.lock();
    if (membership_) {
      co_await membership_->prepare();
    }
    co_await crew_.release().copy_snapshots(folder_);
    std::vector<unsigned> indexes(crew_.table().worker_count);
    std::iota(indexes.begin(), indexes.end(), 0);
    const Child& first = *(co_await crew_.add(indexes)).front();
    crew_.note_manifest(from_json<Manifest>(first.manifest()));
    swapper_.note(crew_.release().manifest);
    if (membership_) {
      co_await membership_->join();
    }
    state_ = NodeState::serving;
    notify_service_manager("READY=1");
    for (const Status::Listener& listener : status().listeners) {
      log::info("serving", {{"listen", listener.address},
                            {"protocol", listener.protocol},
                            {"tls", listener.tls},
                            {"workers", indexes.size()},
                            {"io", first.readiness().io}});
    }
  }
  if (companion) {
    co_await companion();
  }
}

void Master::on_signal(int number) {
  if (number == SIGCHLD) {
    crew_.reap();
    if (admin_) {
      admin_->reap();
    }
  } else if (number == SIGHUP) {
    changes_.spawn([this]() -> Step<> { co_await change({.verb = Request::Verb::reload}); });
  } else if (state_ == NodeState::stopping && number == SIGINT) {
    leaving_.cancel();
    crew_.kill_all();
  } else {
    stop();
  }
}

void Master::stop() {
  if (std::exchange(state_, NodeState::stopping) != NodeState::stopping) {
    log::info("stopping", {{"drain_timeout", crew_.release().settings.drain_timeout}});
    notify_service_manager("STOPPING=1");
    changes_.cancel();
  }
}

Step<> Master::attend(net::Socket client) {
  net::Pipe requests(std::move(client), net::pipeline(net::Lines{}, net::Json<Request>{}));
  std::optional<Request> request = co_await requests.receive();
  net::Socket socket = std::move(requests).release();
  if (!request) {
    co_return;
  }
  if (request->verb < Request::Verb::reload) {
    co_await socket.write(encode(co_await tell(std::move(*request))));
  } else if (state_ == NodeState::stopping) {
    co_await socket.write(encode({.failure = "the service is stopping"}));
  } else {
    // In the scope that a stop cancels and waits for.
    changes_.spawn(
        [this](Request asked, net::Socket asker) -> Step<> {
          answer(asker, co_await change(std::move(asked), &asker));
        },
        std::move(*request), std::move(socket));
  }
}

Step<Reply> Master::tell(Request request) {
  using Verb = Request::Verb;
  Monitor& monitor = crew_.monitor();
  if (request.verb == Verb::metrics) {
    co_return Reply{
        .metrics = co_await offload_blocking([](const auto& totals) { return totals.to_text(); },
                                             co_await monitor.totals())};
  }
  if (request.verb == Verb::overview) {
    co_return Reply{.overview = co_await monitor.overview([this] { return status(); })};
  }
  if (request.verb == Verb::inspect) {
    co_return Reply{.inspections = co_await monitor.inspect()};
  }
  if (request.verb == Verb::cluster) {
    try {
      co_return Reply{.cluster = membership().status()};
    } catch (const Error& error) {
      co_return Reply{.failure = error.message()};
    }
  }
  if (request.verb == Verb::log) {
    crew_.set_log_level(request.level.value_or(crew_.release().settings.log.level));
  } else if (request.verb == Verb::stop) {
    stop();
  }
  co_return Reply{.status = status()};
}

void Master::count_change(std::string_view what, bool has_failed) {
  metrics::series(loop_, meters::changes, {what, has_failed ? "failed" : "done"}).add();
}

Step<Reply> Master::change(Request request, net::Socket* client) {
  Reply reply;
  const std::string what = from_json<std::string>(to_json(request.verb));
  try {
    if (request.verb > Request::Verb::upgrade) {
      reply.lines = co_await membership().carry_out(std::move(request));
    } else {
      const Mutex::Guard turn = co_await one_change_.lock();
      reply.lines = co_await carry_out(std::move(request), client);
    }
    for (const std::string& line : reply.lines) {
      log::info(what, {{"result", line}});
    }
  } catch (...) {
    reply.failure = state_ == NodeState::stopping ? "the service is stopping"
                                                  : to_error(std::current_exception()).message();
    log::error(what + " failed", {{"error", *reply.failure}});
  }
  count_change(what, reply.failure.has_value());
  co_return reply;
}

Step<Lines> Master::carry_out(Request request, net::Socket* client) {
  if (request.verb == Request::Verb::reload) {
    co_return co_await swapper_.reload(request.source.value_or(Source{}));
  }
  if (request.verb == Request::Verb::rollback) {
    co_return co_await swapper_.roll_back();
  }
  if (request.verb == Request::Verb::upgrade) {
    co_await upgrade(std::move(request), *client);
  } else {
    co_await scale(crew_, request.workers);
  }
  co_return Lines{
      fmt::format("{} serving", crew_.children().size() == 1
                                    ? "1 worker is"
                                    : fmt::format("{} workers are", crew_.children().size()))};
}

Step<> Master::roll_back_unasked(std::string reason) {
  try {
    const unsigned bad = crew_.release().number;
    const Mutex::Guard turn = co_await one_change_.lock();
    if (crew_.release().number == bad && swapper_.is_on_probation()) {
      log::error("rolling back: a worker failed just after the swap",
                 {{"version", bad}, {"reason", reason}});
      co_await swapper_.roll_back_after_crash();
      count_change("rollback", false);
    }
  } catch (const Error& error) {
    count_change("rollback", true);
    log::error("rollback failed", {{"error", error.message()}});
  }
}

// Returns only by throwing, and then nothing has changed.
Step<> Master::upgrade(Request request, net::Socket& client) {
  if (has_companion_) {
    throw Error(Code::conflict, "gyre dev cannot be upgraded; start it again");
  }
  Lines changes;
  const Release next = co_await swapper_.make_release(*request.source, *request.program, changes);
  const auto carry_on = [&](Dispatcher* dispatcher) {
    dispatcher->hold(false);
    next.remove_copies(folder_);
  };
  const std::unique_ptr<Dispatcher, decltype(carry_on)> held(&crew_.dispatcher(), carry_on);
  // A connection that the ring had accepted and not yet reported would be lost with the ring.
  do {
    held->hold(false);
    co_await crew_.until_serving();
    held->hold(true);
    co_await sleep(Duration(1));
  } while (!held->is_at_rest() || !std::ranges::all_of(crew_.children(), &Child::is_at_rest));

  if (admin_) {
    admin_->end_process();
  }
  Succession{.crew = crew_.save(),
             .folder = folder_.descriptor(),
             .client = client.endpoint().connection().descriptor(),
             .admin = admin_ ? admin_->descriptor() : -1,
             .uptime_seconds = status().uptime_seconds,
             .release = next.number,
             .source = next.source,
             .document = next.own_document.save(),
             .manifest = next.manifest,
             .history = swapper_.history(),
             .changes = changes,
             .cluster = membership_ ? std::optional(membership_->save()) : std::nullopt}
      .execute(*request.program);
}

Step<> Master::finish_upgrade() {
  prctl(PR_SET_NAME, "gyre");
  const Succession succession = *std::exchange(inherited_, std::nullopt);
  net::Socket client(loop_.service<net::Connections>().add(Descriptor(succession.client)), forever);
  started_at_ -= std::chrono::seconds(succession.uptime_seconds);
  state_ = NodeState::serving;
  swapper_.note(crew_.release().manifest);
  crew_.reap();
  if (membership_) {
    membership_->resume();
  }

  Reply reply{.lines = succession.changes};
  try {
    const Mutex::Guard turn = co_await one_change_.lock();
    co_await renew_workers(crew_);
    folder_.remove_copies_but(succession.release);
    reply.lines.insert(reply.lines.begin(),
                       fmt::format("the new binary is serving version {}", succession.release));
    log::info("upgrade", {{"result", reply.lines.front()}});
  } catch (const Error& error) {
    reply.failure = state_ == NodeState::stopping
                        ? "the service is stopping"
                        : "the master is upgraded, but not every worker: " + error.message();
    log::error("upgrade failed", {{"error", *reply.failure}});
  }
  count_change("upgrade", reply.failure.has_value());
  answer(client, reply);
}

Status Master::status() {
  Status status{.state = state_,
                .pid = getpid(),
                .uptime_seconds = (loop_.now() - started_at_) / std::chrono::seconds(1),
                .version = crew_.release().number};
  if (membership_) {
    status.holds_lease = membership_->holds_lease();
  }
  for (std::size_t index = 0; index < crew_.listeners().size(); ++index) {
    const Listener& listener = crew_.listeners()[index];
    status.listeners.push_back({listener.name, crew_.dispatcher().address(index).to_string(),
                                *listener.protocol, listener.tls.has_value()});
  }
  if (admin_) {
    status.listeners.push_back({"admin", admin_->address().to_string(), "admin", false});
  }
  for (const Child& child : crew_.children()) {
    const Report& report = child.report();
    const auto buckets =
        static_cast<unsigned>(std::ranges::count(crew_.table().owners, child.id()));
    status.workers.push_back({child.index(), child.pid(), child.state(), child.readiness().io,
                              child.load(), report.sessions, report.session_bytes,
                              child.spawn_count() - 1, buckets * (slot_count / bucket_count),
                              report.version, report.versions});
  }
  std::ranges::sort(status.workers, {}, &Status::Worker::index);
  return status;
}

}  // namespace gyre::node
