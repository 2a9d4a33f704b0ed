#include "node/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <csignal>

#include <gyre/core/signals.hpp>
#include <gyre/reflect/json.hpp>

#include "node/flight_recorder.hpp"
#include "node/inspection.hpp"
#include "node/intake.hpp"
#include "node/loading.hpp"
#include "node/memory_file.hpp"
#include "node/own_program.hpp"
#include "node/wind_down.hpp"
#include "reflect/state.hpp"

namespace gyre::node {
namespace {

using Kind = ChannelMessage::Kind;

// Soon enough for the master to balance by, and seldom enough to cost nothing.
constexpr Duration report_delay{10};

std::atomic<unsigned> seconds_to_outlive_master = 1;

// A worker learns of its master's death from its channel, unless its loop is stuck. For that case,
// the kernel signals it, and the alarm's default action ends it.
void end_with_master(pid_t master) {
  std::signal(SIGRTMIN, [](int) { alarm(seconds_to_outlive_master); });
  prctl(PR_SET_PDEATHSIG, SIGRTMIN);
  if (getppid() != master) {
    alarm(seconds_to_outlive_master);
  }
}

reflect::Document restore_document(const Descriptor& file) {
  return reflect::Document::restore(read_memory_file(file));
}

void apply_to_process(const NodeSettings& settings, const Launch& launch) {
  log::configure({launch.log_level.value_or(settings.log.level), settings.log.format},
                 launch.is_trial ? "trial" : fmt::format("worker {}", launch.index));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(settings.longest_stop()).count();
  seconds_to_outlive_master = static_cast<unsigned>(std::min<long>(seconds, INT_MAX) + 2);
}

auto begin_process(const NodeSettings& settings, const Launch& launch) {
  apply_to_process(settings, launch);
  // Once it has freed a block this large, glibc keeps twice as much in hand (mallopt(3)). Otherwise
  // each request of 100 KB would hand its pages back, and the next would fault them in again.
  void* volatile block = std::malloc(std::size_t{1} << 20);
  std::free(block);
  return settings.loop_options();
}

Barrier barrier_at(std::vector<Descriptor>& given, std::size_t ticket) {
  return {std::move(given.at(ticket)), std::move(given.at(ticket + 1))};
}

class WorkerProcess {
 public:
  WorkerProcess(Launch launch, const NodeSettings& settings, std::vector<Descriptor> given)
      : launch_(std::move(launch)),
        folder_(std::move(given.at(Launch::run_folder)),
                RunFolder::path_in(settings.state_dir.text), launch_.master),
        loop_(begin_process(settings, launch_)),
        // A terminal or a service manager signals the whole group. The master leads the stop.
        signals_(loop_, {SIGINT, SIGTERM, SIGHUP}, [](int) {}),
        recorder_(launch_.is_trial
                      ? nullptr
                      : std::make_unique<FlightRecorder>(loop_, given.at(Launch::vitals))),
        worker_(loop_,
                {.number = launch_.version,
                 .document = restore_document(given.at(Launch::document)),
                 .load = loader_of(launch_.version),
                 .tls = from_json<TlsBundle>(read_memory_file(given.at(Launch::certificates))),
                 .index = launch_.index,
                 .on_connection_closed = [this](int socket) { intake_.on_closed(socket); },
                 .find_snapshot = std::bind_front(&RunFolder::snapshot_copy, &folder_)}),
        channel_(loop_,
                 Descriptor(check_system_call(fcntl(inherited_channel, F_DUPFD_CLOEXEC, 0), "dup")),
                 std::bind_front(&WorkerProcess::take, this)),
        intake_(loop_, worker_, channel_,
                launch_.is_trial ? std::span<Descriptor>()
                                 : std::span(given).subspan(Launch::first_socket),
                [this] { report_soon(); }),
        wind_down_(loop_, worker_, channel_, barrier_at(given, Launch::drained_ticket),
                   barrier_at(given, Launch::closed_ticket)) {
    if (!launch_.is_trial) {
      worker_.join(folder_, launch_.table, launch_.id);
    }
    if (Nodes* nodes = worker_.nodes()) {
      nodes->on_reach_changed = [this] { report_soon(); };
    }
    if (launch_.checks_store) {
      worker_.version().snapshots().validate();
      gyre::run(loop_, worker_.check_store());
    }
  }

  void run() {
    ChannelMessage ready{
        Kind::ready, to_json(Ready{loop_.backend_name(), loop_.fallback_reason(), node_protocol})};
    ready.descriptors.push_back(write_memory_file(to_json(worker_.version().manifest())));
    channel_.send(std::move(ready));
    if (!launch_.is_trial) {
      loop_.read_clock();
      report();
      send_news();
      loop_.run();
      if (!worker_.spans().is_idle()) {
        gyre::run(loop_, worker_.spans().flush());
      }
    }
  }

 private:
  Worker::Loader loader_of(unsigned version) const {
    return [this, version](const NodeSettings& settings) {
      return load_modules(settings, [&](std::size_t index) {
        return folder_.module_copy(version, index, settings.modules[index].text);
      });
    };
  }

  void take(ChannelMessage& message) {
    if (message.kind == Kind::end || message.kind == Kind::drain) {
      intake_.finish([this] { wind_down_.stop(); });
    } else if (message.kind == Kind::start) {
      worker_.start();
      intake_.start();
    } else if (message.kind == Kind::connections) {
      intake_.take(message);
    } else if (message.kind == Kind::certificates && !message.descriptors.empty()) {
      worker_.reload_certificates(from_json<TlsBundle>(read_memory_file(message.descriptors[0])));
    } else if (message.kind == Kind::log_level) {
      launch_.log_level = from_json<log::Level>(message.text);
      apply_to_process(worker_.settings(), launch_);
    } else if (message.kind == Kind::inspect) {
      send_file(Kind::inspection, inspect(loop_));
    } else if (message.kind == Kind::order) {
      obey(from_json<Order>(message.text), message.descriptors);
    } else if (Nodes* nodes = worker_.nodes()) {
      take_of_cluster(message, *nodes);
    }
  }

  void take_of_cluster(ChannelMessage& message, Nodes& nodes) {
    if (message.kind == Kind::lease) {
      nodes.hold_until(TimePoint(Clock::duration(from_json<Clock::rep>(message.text))));
    } else if (message.kind == Kind::view) {
      // With no descriptor to spare for it, the worker ends: it could not tell what it still owns.
      worker_.set_view(read_value<ClusterView>(message.descriptors.at(0)));
    } else if (message.kind == Kind::link && !message.descriptors.empty()) {
      nodes.accept(std::move(message.descriptors[0]));
    }
  }

  void obey(Order order, const std::vector<Descriptor>& files) {
    const auto answer_later = [this, serial = order.serial](const auto& failure) {
      send({serial, failure});
    };
    if (order.verb == Order::Verb::hand_over) {
      worker_.hand_over(order.move, answer_later);
      return;
    }
    if (order.verb == Order::Verb::hand_over_shards) {
      worker_.hand_over(order.shard_move, order.stage, answer_later);
      return;
    }
    if (order.verb == Order::Verb::page_in) {
      paging_.emplace(loop_).adopt(answer_after(
          worker_.page_in(order.version, restore_document(files.at(0))), answer_later));
      return;
    }
    Answer answer{order.serial};
    const TimePoint start = Clock::now();
    try {
      carry_out(order, files);
    } catch (...) {
      answer.failure = to_error(std::current_exception()).message();
    }
    answer.pause = std::chrono::ceil<std::chrono::microseconds>(loop_.read_clock() - start);
    send(answer);
  }

  void carry_out(Order& order, const std::vector<Descriptor>& files) {
    if (order.verb == Order::Verb::prepare) {
      worker_.prepare(order.version, restore_document(files.at(0)), loader_of(order.version));
    } else if (order.verb == Order::Verb::commit) {
      worker_.commit(order.version);
      if (worker_.version_number() != order.version) {
        // It started during the swap, and could not load the new version. Its replacement will.
        std::exit(EXIT_FAILURE);
      }
      launch_.log_level.reset();
      apply_to_process(worker_.settings(), launch_);
      report();
    } else if (order.verb == Order::Verb::discard) {
      paging_.reset();
      worker_.discard_prepared();
    } else if (order.verb == Order::Verb::set_table) {
      worker_.set_table(std::move(order.table));
      report_soon();
    } else if (order.verb == Order::Verb::retire) {
      intake_.finish([this] { wind_down_.retire(); });
    }
  }

  // A message may quote any bytes, which ordinary JSON cannot hold.
  void send(const Answer& answer) {
    Buffer json;
    reflect::write_state(reflect::type_of<Answer>(), &answer, json);
    channel_.send({Kind::answer, std::string(json.view())});
  }

  template <class Value>
  void send_file(Kind kind, const Value& value) {
    try {
      ChannelMessage message{kind};
      message.descriptors.push_back(write_value(value));
      channel_.send(std::move(message));
    } catch (const Error&) {
      // Ignored: the worker is out of descriptors, and serving matters more.
    }
  }

  // Nothing piles up for a master that is not reading.
  void send_news() {
    News news{worker_.runtime().sessions().hot_keys().take(), log::take_remarks()};
    const double seconds =
        metrics::in_seconds(loop_.now() - std::exchange(last_news_, loop_.now()));
    for (HotKey& key : news.hot_keys) {
      key.calls /= seconds;
    }
    if ((!news.hot_keys.empty() || !news.remarks.empty()) && channel_.has_sent_all()) {
      send_file(Kind::news, news);
    }
    loop_.set_timer(news_timer_, news_period);
  }

  void report_soon() {
    if (report_timer_.due() > loop_.now() + report_delay) {
      loop_.set_timer(report_timer_, report_delay);
    }
  }

  void report() {
    worker_.measure();
    const SessionHost& sessions = worker_.runtime().sessions();
    channel_.try_send(
        Kind::report,
        to_json(Report{
            intake_.received(), worker_.connection_count(), sessions.session_count(),
            sessions.memory(), worker_.version_number(), worker_.version_count(),
            worker_.nodes() != nullptr ? worker_.nodes()->unreachable() : std::set<NodeId>()}));
    loop_.set_timer(report_timer_, heartbeat_period(worker_.settings().hang_timeout));
  }

  Launch launch_;
  RunFolder folder_;
  Loop loop_;
  Signals signals_;
  std::unique_ptr<FlightRecorder> recorder_;
  Worker worker_;
  Channel channel_;
  Intake intake_;
  WindDown wind_down_;

  std::optional<Scope> paging_;
  MemberTimer<WorkerProcess, &WorkerProcess::report> report_timer_{*this};
  MemberTimer<WorkerProcess, &WorkerProcess::send_news> news_timer_{*this};
  TimePoint last_news_;
};

}  // namespace

int run_worker_process() {
  prctl(PR_SET_NAME, "gyre-worker");
  ChannelMessage message = take_launch_message();
  std::optional<WorkerProcess> process;
  try {
    auto launch = from_json<Launch>(message.text);
    end_with_master(launch.master);
    reflect::Document document = restore_document(message.descriptors.at(Launch::document));
    process.emplace(std::move(launch), NodeSettings::read(document),
                    std::move(message.descriptors));
  } catch (...) {
    send_message(inherited_channel, Kind::failure, to_error(std::current_exception()).message());
    return EXIT_FAILURE;
  }
  process->run();
  return EXIT_SUCCESS;
}

}  // namespace gyre::node
