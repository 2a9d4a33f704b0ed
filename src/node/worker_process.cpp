#include "node/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <sstream>

#include <gyre/core/signals.hpp>
#include <gyre/net/listen.hpp>
#include <gyre/reflect/json.hpp>

#include "app/session_host.hpp"
#include "node/barrier.hpp"
#include "node/channel.hpp"
#include "node/worker.hpp"

namespace gyre::node {
namespace {

using Kind = ChannelMessage::Kind;

// Soon enough for the master to balance by, and seldom enough to cost nothing.
constexpr Duration report_delay{10};
constexpr Duration drain_check_period{2};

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
  std::ostringstream saved;
  saved << std::ifstream(fmt::format("/proc/self/fd/{}", file.number())).rdbuf();
  return reflect::Document::restore(saved.view());
}

class WorkerProcess {
 public:
  WorkerProcess(const Launch& launch, std::vector<Descriptor> given)
      : document_(restore_document(given.at(Launch::document))),
        settings_(read_settings(launch)),
        folder_(std::move(given.at(Launch::run_folder)),
                RunFolder::path_in(settings_.state_dir.text), launch.master),
        drained_{std::move(given.at(Launch::drained_ticket)),
                 std::move(given.at(Launch::drained_signal))},
        closed_{std::move(given.at(Launch::closed_ticket)),
                std::move(given.at(Launch::closed_signal))},
        loop_({.io = settings_.io}),
        // A terminal or a service manager signals the whole group. The master leads the stop.
        signals_(loop_, {SIGINT, SIGTERM, SIGHUP}, [](int) {}),
        worker_(loop_, {.document = document_,
                        .settings = settings_,
                        .modules = load_modules(),
                        .index = launch.index,
                        .on_connection_closed = [this] { report_soon(); }}),
        channel_(loop_,
                 Descriptor(check_system_call(fcntl(worker_channel, F_DUPFD_CLOEXEC, 0), "dup")),
                 [this](Readiness) { read_channel(); }) {
    worker_.join(folder_, SlotTable(launch.worker_count));
    if (given.size() > Launch::listener) {
      acceptor_.emplace(loop_, std::move(given[Launch::listener]),
                        Acceptor::Handlers{[this](Descriptor socket) { serve(std::move(socket)); },
                                           net::log_accept_failure});
    }
  }

  void run() {
    send_message(worker_channel, Kind::ready,
                 to_json(Ready{loop_.backend_name(), loop_.fallback_reason()}));
    loop_.read_clock();
    report();
    channel_.expect(Readiness::readable);
    loop_.run();
  }

 private:
  enum class Stage { serving, draining, awaiting_drained, closing_sessions, awaiting_closed };

  NodeSettings read_settings(const Launch& launch) {
    NodeSettings settings = NodeSettings::read(document_);
    settings.workers = launch.worker_count;
    log::configure(settings.log, fmt::format("worker {}", launch.index));
    const auto seconds = std::chrono::floor<std::chrono::seconds>(settings.drain_timeout).count();
    seconds_to_outlive_master = static_cast<unsigned>(std::min<long>(seconds, INT_MAX) + 2);
    return settings;
  }

  std::vector<Module> load_modules() const {
    std::vector<Module> modules;
    for (const Path& path : settings_.modules) {
      modules.emplace_back(folder_.module_copy(modules.size(), path.text), path.text);
    }
    return modules;
  }

  void read_channel() {
    while (std::optional<ChannelMessage> message = receive_message(worker_channel)) {
      if (message->kind == Kind::end) {
        stop_accepting();
        return;
      }
      if (message->kind == Kind::start) {
        start();
      } else if (message->kind == Kind::connections) {
        take_connections(*message);
      }
      if (loop_.over_budget()) {
        break;
      }
    }
    channel_.expect(Readiness::readable);
  }

  void start() {
    worker_.start();
    if (acceptor_) {
      acceptor_->resume();
    }
  }

  void take_connections(ChannelMessage& message) {
    received_ += message.text.size();
    // The kernel has closed those that did not fit.
    const bool has_lost_some = message.descriptors.size() < message.text.size();
    if (has_lost_some && !is_out_of_descriptors_) {
      net::log_accept_failure(EMFILE);
    }
    is_out_of_descriptors_ = has_lost_some;
    for (Descriptor& socket : message.descriptors) {
      worker_.serve(std::move(socket));
    }
    report_soon();
  }

  void serve(Descriptor socket) {
    worker_.serve(std::move(socket));
    report_soon();
  }

  void report_soon() {
    if (report_timer_.due() > loop_.now() + report_delay) {
      loop_.set_timer(report_timer_, report_delay);
    }
  }

  void report() {
    const SessionHost& sessions = worker_.runtime().sessions();
    send_message(worker_channel, Kind::report,
                 to_json(Report{received_, worker_.connection_count(), sessions.session_count(),
                                sessions.memory()}));
    loop_.set_timer(report_timer_, heartbeat_period(settings_.hang_timeout));
  }

  void stop_accepting() {
    drain_deadline_ = later(loop_.now(), settings_.drain_timeout);
    if (acceptor_) {
      acceptor_->finish([this] { advance_stop(); });
    } else {
      advance_stop();
    }
  }

  void advance_stop() {
    if (stage_ == Stage::serving) {
      worker_.drain();
      stage_ = Stage::draining;
    }
    if (stage_ == Stage::draining && worker_.is_drained()) {
      drained_.arrive();
      stage_ = Stage::awaiting_drained;
    }
    if (stage_ == Stage::awaiting_drained && drained_.have_all_arrived()) {
      worker_.close_sessions();
      stage_ = Stage::closing_sessions;
    }
    if (stage_ == Stage::closing_sessions && worker_.are_sessions_quiet()) {
      closed_.arrive();
      stage_ = Stage::awaiting_closed;
    }
    if (stage_ == Stage::awaiting_closed && closed_.have_all_arrived() &&
        worker_.are_sessions_quiet()) {
      loop_.stop();
    } else if (loop_.now() >= drain_deadline_) {
      log::warning("stopping at drain_timeout with work unfinished",
                   {{"connections", worker_.connection_count()}});
      loop_.stop();
    } else {
      loop_.set_timer(stop_timer_, drain_check_period);
    }
  }

  reflect::Document document_;
  NodeSettings settings_;
  RunFolder folder_;
  Barrier drained_;
  Barrier closed_;
  Loop loop_;
  Signals signals_;
  Worker worker_;
  Watch channel_;
  std::optional<Acceptor> acceptor_;
  MemberTimer<WorkerProcess, &WorkerProcess::report> report_timer_{*this};
  MemberTimer<WorkerProcess, &WorkerProcess::advance_stop> stop_timer_{*this};
  Stage stage_ = Stage::serving;
  TimePoint drain_deadline_ = never;
  std::uint64_t received_ = 0;
  bool is_out_of_descriptors_ = false;
};

}  // namespace

int run_worker_process() {
  prctl(PR_SET_NAME, "gyre-worker");
  fcntl(worker_channel, F_SETFD, FD_CLOEXEC);
  // The master sends this before it starts the process.
  std::optional<ChannelMessage> message = receive_message(worker_channel);
  if (!message || message->kind != Kind::launch) {
    throw Error(Code::invalid_argument, "workers are started by `gyre run`");
  }
  std::optional<WorkerProcess> process;
  try {
    const auto launch = from_json<Launch>(message->text);
    end_with_master(launch.master);
    process.emplace(launch, std::move(message->descriptors));
  } catch (...) {
    send_message(worker_channel, Kind::failure, to_error(std::current_exception()).message());
    return EXIT_FAILURE;
  }
  process->run();
  return EXIT_SUCCESS;
}

}  // namespace gyre::node
