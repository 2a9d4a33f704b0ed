#include "node/worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/command_binding.hpp"
#include "app/socket_binding.hpp"
#include "grpc/server.hpp"
#include "http/server.hpp"
#include "node/meters.hpp"
#include "node/protocol_check.hpp"

namespace gyre::node {
namespace {

constexpr Duration collection_period{5};

Runtime::Setup runtime_setup(Loop& loop, Worker::Setup& setup) {
  const auto settings = NodeSettings::read(setup.document);
  return {setup.index, *settings.workers, settings.state_dir.text,
          [&loop, options = settings.durable, folder = settings.state_dir.text,
           lease = settings.cluster.etcd ? std::optional(settings.cluster.lease) : std::nullopt] {
            return sql::make_session_store(loop, options, folder, lease);
          }};
}

}  // namespace

Step<> answer_after(Step<> work, Worker::Answerer answer) {
  std::optional<std::string> failure;
  try {
    co_await std::move(work);
  } catch (const Error& error) {
    failure = error.message();
  }
  answer(failure);
}

Worker::Generation::Generation(Worker& worker, unsigned its_number, reflect::Document given,
                               const Loader& load)
    : number(its_number),
      document(std::move(given)),
      settings(NodeSettings::read(document)),
      version(worker.runtime_, document, load(settings), worker.open_snapshots(*this)) {
  document.check_all_read();
  check_protocols(version, settings.listeners(), document);
}

Worker::Worker(Loop& loop, Setup setup)
    : loop_(loop),
      gauge_(loop, forever),
      find_snapshot_(std::move(setup.find_snapshot)),
      runtime_(loop, runtime_setup(loop, setup)),
      spans_(loop, setup.index),
      accepted_(metrics::series(loop, meters::accepted)),
      datagram_loops_(loop),
      http_(new http::Server(loop, gauge_)),
      grpc_(new grpc::Server(*http_)),
      connections_(loop, forever, std::move(setup.on_connection_closed)) {
  bindings_["http"].reset(http_);
  bindings_["grpc"].reset(grpc_);
  runtime_.on_notice_for_user = [this](const Notice& notice) { http_->sockets().take(notice); };
  prepare(setup.number, std::move(setup.document), setup.load);
  commit(setup.number);
  for (const Listener& listener : settings().listeners()) {
    Entrance& entrance =
        entrances_.emplace_back(listener, net::ListenOptions{.proxy_from = listener.proxy_from});
    entrance.terms = {listener.idle_timeout.value_or(entrance.options.idle_timeout),
                      listener.request_timeout.value_or(http::Limits{}.request_timeout),
                      listener.route_by};
    if (listener.tls) {
      entrance.options.tls.emplace(*listener.tls, setup.tls.credentials.at(listener.name),
                                   setup.tls.ticket_secret);
    }
  }
}

// Whatever holds a module's code, or calls a Session, goes while both are still there.
Worker::~Worker() {
  loop_.finish_offloaded();
  for (Generation& generation : generations_) {
    generation.version.background().destroy_all();
  }
}

std::string Worker::path_of_snapshot(unsigned number, const NodeSettings& settings,
                                     const std::string& name) const {
  return find_snapshot_ ? find_snapshot_(number, name) : settings.snapshot.at(name).file.text;
}

SnapshotFiles Worker::open_snapshots(const Generation& generation) {
  SnapshotFiles files;
  for (const auto& [name, snapshot] : generation.settings.snapshot) {
    blaming_snapshot(generation.document, name, [&] {
      files[name] = mappings_.open(path_of_snapshot(generation.number, generation.settings, name));
    });
  }
  return files;
}

Step<> Worker::page_in(unsigned number, reflect::Document document) {
  const NodeSettings settings = NodeSettings::read(document);
  for (const auto& [name, snapshot] : settings.snapshot) {
    auto file = co_await mappings_.page_in(path_of_snapshot(number, settings, name));
    paged_in_[name] = std::move(file);
  }
}

void Worker::discard_prepared() {
  prepared_.clear();
  paged_in_.clear();
  mappings_.collect();
}

void Worker::prepare(unsigned number, reflect::Document document, const Loader& load) {
  prepared_.clear();
  std::list<Generation> next;
  prepare_bindings(next.emplace_back(*this, number, std::move(document), load));
  prepared_.splice(prepared_.end(), next);
  paged_in_.clear();
}

void Worker::prepare_bindings(Generation& generation) {
  for (const auto& [name, protocol] : generation.version.protocols()) {
    if (!generations_.empty()) {
      const OwnProtocol& running = version().protocols().at(name);
      if (!running.make_codec != !protocol.make_codec) {
        throw Error(
            Code::conflict,
            fmt::format("the protocol {} changes between app.commands and app.sockets, which "
                        "needs a restart",
                        name));
      }
    } else if (protocol.make_codec) {
      bindings_[name] = std::make_unique<CommandBinding>(name, gauge_);
    } else if (protocol.serve_socket) {
      bindings_[name] = std::make_unique<SocketBinding>(loop_, name);
    }
  }
  for (const auto& [name, binding] : bindings_) {
    generation.prepared[name] = binding->prepare(generation.version);
  }
}

void Worker::commit(unsigned number) {
  if (prepared_.empty() || prepared_.front().number != number) {
    return;
  }
  if (!generations_.empty()) {
    version().background().cancel_daemons();
    generations_.back().deadline = later(loop_.now(), prepared_.front().settings.drain_timeout);
    loop_.set_timer(collect_timer_, collection_period);
  }
  generations_.splice(generations_.end(), prepared_);
  for (const auto& [name, binding] : bindings_) {
    binding->commit(version(), generations_.back().prepared[name].get());
  }
  runtime_.adopt(version());
  version().own_metrics().commit(number);
  // So that the page tells of this version even if that has no metrics of its own.
  loop_.service<metrics::Registry>().family(meters::connections).mark(number);
  spans_.configure(settings().trace);
  apply_settings();
  if (has_started_) {
    runtime_.start();
    version().background().start();
  }
}

void Worker::apply_settings() {
  const NodeSettings& now = settings();
  http_->set_limits(now.http);
  grpc_->limits = now.grpc;
  gauge_.set_limit(now.max_queue_delay);
  connections_.set_stall_timeout(now.http.idle_timeout);
  runtime_.sessions().set_memory_limit(now.session_memory->bytes /
                                       (peers_ ? peers_->table().worker_count : *now.workers));
  if (peers_) {
    peers_->set_version(version_number());
    runtime_.on_new_table(peers_->table().worker_count);
  }
}

// A version goes only when it has been seen unused twice, since the last Pin may have been let go
// by its own code on another thread. One that is only pinned, by a connection, is seldom looked at.
void Worker::collect_old_versions() {
  const Generation* present = &generations_.back();
  Duration period = std::chrono::seconds(1);
  generations_.remove_if([&](Generation& old) {
    if (&old == present) {
      return false;
    }
    if (loop_.now() >= old.deadline) {
      old.version.cancel_work();
    }
    const bool is_unused = !old.version.is_in_use();
    period = is_unused || loop_.now() < old.deadline ? collection_period : period;
    return std::exchange(old.was_unused, is_unused) && is_unused;
  });
  mappings_.collect();
  loop_.set_timer(collect_timer_, generations_.size() > 1 ? period : forever);
}

Step<> Worker::check_store() {
  return runtime_.sessions().keeper().check(version().manifest());
}

void Worker::start() {
  has_started_ = true;
  runtime_.start();
  version().background().start();
  for (Entrance& entrance : entrances_) {
    if (entrance.udp) {
      datagram_loops_.adopt(serve_datagrams(entrance));
    }
  }
}

Step<> Worker::serve_datagrams(Entrance& entrance) {
  co_await entrance.udp->handle([&](net::Udp& udp, net::Datagram datagram) {
    try {
      version().protocols().at(*entrance.listener.protocol).take_datagram(udp, std::move(datagram));
    } catch (...) {
      net::log_connection_failure(to_error(std::current_exception()));
    }
  });
}

void Worker::serve(const Arrival& arrival, Descriptor socket) {
  Entrance& entrance = entrances_.at(arrival.listener);
  if (entrance.listener.udp) {
    entrance.udp.emplace(std::move(socket));
    return;
  }
  accepted_.add();
  net::Connection& connection = connections_.add(std::move(socket));
  connection.listener = static_cast<std::uint8_t>(arrival.listener);
  connection.has_moved = arrival.has_moved;
  try {
    if (!arrival.unread.empty()) {
      connection.preload(arrival.unread);
    }
    entrance.options.prepare(connection);
    bindings_.at(*entrance.listener.protocol)->attach(connection, entrance.terms);
  } catch (...) {
    net::log_connection_failure(to_error(std::current_exception()));
    connection.abort(ECONNABORTED);
  }
}

void Worker::reload_certificates(const TlsBundle& tls) {
  for (const Entrance& entrance : entrances_) {
    if (entrance.options.tls) {
      entrance.options.tls->reload(tls.credentials.at(entrance.listener.name));
    }
  }
}

void Worker::join(const RunFolder& folder, SlotTable table, WorkerId id) {
  // A caller runs a version only after the master has committed it, so this one may commit too.
  peers_.emplace(loop_, folder, std::move(table), id, runtime_,
                 [this](unsigned number) { commit(number); });
  runtime_.set_transport(&*peers_);
  if (settings().cluster.etcd) {
    runtime_.set_cluster(&nodes_.emplace(runtime_, *peers_, settings().cluster));
  }
  apply_settings();
}

void Worker::measure() {
  metrics::series(loop_, meters::connections).set(static_cast<double>(connection_count()));
  runtime_.sessions().measure();
}

void Worker::hand_over(Move move, Answerer answer) {
  moving_.emplace(loop_).adopt(answer_after(peers_->hand_over(move), std::move(answer)));
}

void Worker::hand_over(ShardMove move, MoveStage stage, Answerer answer) {
  shard_move_ = move.number;
  moving_.emplace(loop_).adopt(answer_after(nodes_->hand_over(move, stage), std::move(answer)));
}

void Worker::set_view(ClusterView view) {
  if (shard_move_ != 0 &&
      std::ranges::find(view.moves, shard_move_, &ShardMove::number) == view.moves.end()) {
    shard_move_ = 0;
    moving_.reset();
  }
  nodes_->set_view(std::move(view));
}

void Worker::set_table(SlotTable table) {
  moving_.reset();
  peers_->set_table(std::move(table));
  apply_settings();
}

void Worker::drain(bool makes_way) {
  if (makes_way) {
    connections_.make_way();
    if (nodes_) {
      nodes_->send_callers_away();
    }
  } else {
    // In a cluster, their clients go to the other nodes, and should not all come at once.
    connections_.shut_down(nodes_ ? settings().drain_timeout / 2 : Duration());
    stop_datagrams();
  }
  version().background().cancel_daemons();
}

bool Worker::has_background_work() {
  return std::ranges::any_of(generations_,
                             [](Generation& each) { return each.version.background().size() > 0; });
}

bool Worker::is_drained() {
  return connections_.size() == 0 && !has_background_work() && runtime_.has_no_calls() &&
         std::ranges::all_of(bindings_, [](const auto& entry) { return entry.second->is_quiet(); });
}

void Worker::cut_off() {
  connections_.abort_all();
  for (Generation& generation : generations_) {
    generation.version.background().cancel_finite();
  }
}

bool Worker::are_sessions_quiet() {
  return runtime_.sessions().is_quiet() && !has_background_work() && runtime_.has_no_calls();
}

}  // namespace gyre::node
