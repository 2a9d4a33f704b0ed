// The service as one worker runs it: the versions of the modules, the connections and the links to
// the other workers. It uses nothing that is process-wide, so a test can run several on one loop.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "app/binding.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"
#include "net/queue_gauge.hpp"
#include "node/certificates.hpp"
#include "node/mappings.hpp"
#include "node/node_settings.hpp"
#include "node/nodes.hpp"
#include "node/span_exporter.hpp"

namespace gyre::grpc {
class Server;
}

namespace gyre::http {
class Server;
}

namespace gyre::node {

class Worker {
 public:
  /// Gives the modules that the settings name, in order.
  using Loader = std::function<std::vector<Module>(const NodeSettings&)>;

  struct Setup {
    unsigned number;
    reflect::Document document;
    Loader load;
    TlsBundle tls;
    unsigned index = 0;
    net::Connections::OnClosed on_connection_closed = {};
    /// Where a version has its own copy of a Snapshot. Without it, the file itself is used.
    std::function<std::string(unsigned version, const std::string& name)> find_snapshot = {};
  };

  /// Loads the first version. Throws one line.
  Worker(Loop& loop, Setup setup);
  ~Worker();

  /// Throws if the store of durable Sessions cannot be opened, or holds what the modules cannot
  /// read.
  Step<> check_store();

  /// Opens this worker to the others' calls. `folder` outlives it.
  void join(const RunFolder& folder, SlotTable table, WorkerId id);

  /// Every worker has joined, so the modules' background work can begin.
  void start();

  struct Arrival {
    std::size_t listener = 0;
    bool has_moved = false;
    std::string_view unread = {};
  };
  /// `listener` is an index of `NodeSettings::listeners()`. A UDP listener's socket is served too.
  void serve(const Arrival& arrival, Descriptor socket);

  void reload_certificates(const TlsBundle& tls);

  /// Maps a version's Snapshots off the loop, so that `prepare` need not.
  Step<> page_in(unsigned number, reflect::Document document);
  /// Loads a version beside the present one, in place of any that was prepared. Throws one line.
  void prepare(unsigned number, reflect::Document document, const Loader& load);
  /// Makes the prepared version the present one, if it has that number.
  void commit(unsigned number);
  void discard_prepared();
  /// Counting the present one, and each old one that is still in use.
  std::size_t version_count() const { return generations_.size(); }
  unsigned version_number() const { return generations_.back().number; }
  Version& version() { return generations_.back().version; }
  const NodeSettings& settings() const { return generations_.back().settings; }

  using Answerer = std::function<void(const std::optional<std::string>& failure)>;
  /// Sends Sessions to another worker, and says how that went, unless a table comes first.
  void hand_over(Move move, Answerer answer);
  void set_table(SlotTable table);
  Peers& peers() { return *peers_; }

  /// Null outside a cluster.
  Nodes* nodes() { return nodes_ ? &*nodes_ : nullptr; }
  /// Sends Sessions to another node, and says how that went, unless the move is called off first.
  void hand_over(ShardMove move, MoveStage stage, Answerer answer);
  void set_view(ClusterView view);
  /// Whether no other worker or node has a link to this one.
  bool is_unvisited() const {
    return peers_->is_unvisited() && (!nodes_ || nodes_->is_unvisited());
  }

  /// The first stage of stopping, in which other workers' calls are still served. With `makes_way`,
  /// the node goes on, and the connections that can move to another worker do.
  void drain(bool makes_way = false);
  /// One that makes way puts this off, since the kernel sends it a share for as long as it lives.
  void stop_datagrams() { datagram_loops_.cancel(); }
  bool is_drained();
  /// Resets the connections that are left, and cancels the background work.
  void cut_off();

  /// The second stage, once every worker has drained: Sessions run their `on_idle`.
  void close_sessions() { runtime_.sessions().close(); }
  bool are_sessions_quiet();

  Runtime& runtime() { return runtime_; }
  SpanExporter& spans() { return spans_; }
  /// Brings its gauges up to date.
  void measure();
  net::Connections& connections() { return connections_; }
  std::size_t connection_count() const { return connections_.size(); }

 private:
  struct Generation {
    Generation(Worker& worker, unsigned its_number, reflect::Document given, const Loader& load);

    unsigned number;
    reflect::Document document;
    NodeSettings settings;
    Version version;
    /// By protocol.
    std::map<std::string, Erased> prepared;
    TimePoint deadline = never;
    bool was_unused = false;
  };

  struct Entrance {
    Listener listener;
    net::ListenOptions options;
    Terms terms;
    std::optional<net::Udp> udp;
  };

  std::string path_of_snapshot(unsigned number, const NodeSettings& settings,
                               const std::string& name) const;
  SnapshotFiles open_snapshots(const Generation& generation);
  void prepare_bindings(Generation& generation);
  void apply_settings();
  void collect_old_versions();
  bool has_background_work();
  Step<> serve_datagrams(Entrance& entrance);

  Loop& loop_;
  net::QueueGauge gauge_;
  decltype(Setup::find_snapshot) find_snapshot_;
  Mappings mappings_{loop_};
  SnapshotFiles paged_in_;
  // Before the runtime, whose Sessions hold their code.
  std::list<Generation> generations_;
  std::list<Generation> prepared_;
  Runtime runtime_;
  std::optional<Peers> peers_;
  std::optional<Nodes> nodes_;
  std::optional<Scope> moving_;
  std::uint64_t shard_move_ = 0;
  SpanExporter spans_;
  metrics::Series accepted_;
  std::deque<Entrance> entrances_;
  Scope datagram_loops_;
  http::Server* http_;
  grpc::Server* grpc_;
  std::map<std::string, std::unique_ptr<Binding>> bindings_;
  net::Connections connections_;
  MemberTimer<Worker, &Worker::collect_old_versions> collect_timer_{*this};
  bool has_started_ = false;
};

Step<> answer_after(Step<> work, Worker::Answerer answer);

}  // namespace gyre::node
