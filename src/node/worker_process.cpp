#include "node/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include <gyre/core/signals.hpp>
#include <gyre/reflect/json.hpp>

#include "app/session_host.hpp"
#include "node/barrier.hpp"
#include "node/channel.hpp"
#include "node/intake.hpp"
#include "node/memory_file.hpp"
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

class WorkerProcess {
 public:
  WorkerProcess(const Launch& launch, std::vector<Descriptor> given)
      : document_(reflect::Document::restore(read_memory_file(given.at(Launch::document)))),
        settings_(read_settings(launch)),
        folder_(std::move(given.at(Launch::run_folder)),
                RunFolder::path_in(settings_.state_dir.text), launch.master),
        drained_{std::move(given.at(Launch::drained_ticket)),
                 std::move(given.at(Launch::drained_signal))},
        closed_{std::move(given.at(Launch::closed_ticket)),
                std::move(given.at(Launch::closed_signal))},
        loop_(settings_.loop_options()),
        // A terminal or a service manager signals the whole group. The master leads the stop.
        signals_(loop_, {SIGINT, SIGTERM, SIGHUP}, [](int) {}),
        worker_(loop_,
                {.document = document_,
                 .settings = settings_,
                 .modules = load_modules(),
                 .tls = from_json<TlsBundle>(read_memory_file(given.at(Launch::certificates))),
                 .index = launch.index,
                 .on_connection_closed = [this](int socket) { intake_.on_closed(socket); }}),
        intake_(loop_, worker_, settings_, std::span(given).subspan(Launch::first_socket),
                [this] { report_soon(); }),
        channel_(loop_,
                 Descriptor(check_system_call(fcntl(worker_channel, F_DUPFD_CLOEXEC, 0), "dup")),
                 [this](Readiness) { read_channel(); }) {
    worker_.join(folder_, SlotTable(launch.worker_count));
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
    const auto seconds = std::chrono::floor<std::chrono::seconds>(settings.longest_stop()).count();
    seconds_to_outlive_master = static_cast<unsigned>(std::min<long>(seconds, INT_MAX) + 2);
    return settings;
  }

  std::vector<Module> load_modules() const {
    std::vector<Module> modules;
    modules.reserve(settings_.modules.size());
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
        worker_.start();
        intake_.start();
      } else if (message->kind == Kind::connections) {
        intake_.take(*message);
      } else if (message->kind == Kind::certificates && !message->descriptors.empty()) {
        worker_.reload_certificates(
            from_json<TlsBundle>(read_memory_file(message->descriptors[0])));
      }
      if (loop_.over_budget()) {
        break;
      }
    }
    channel_.expect(Readiness::readable);
  }

  void report_soon() {
    if (report_timer_.due() > loop_.now() + report_delay) {
      loop_.set_timer(report_timer_, report_delay);
    }
  }

  void report() {
    const SessionHost& sessions = worker_.runtime().sessions();
    send_message(worker_channel, Kind::report,
                 to_json(Report{intake_.received(), worker_.connection_count(),
                                sessions.session_count(), sessions.memory()}));
    loop_.set_timer(report_timer_, heartbeat_period(settings_.hang_timeout));
  }

  void stop_accepting() {
    stage_deadline_ = later(loop_.now(), settings_.drain_timeout);
    intake_.finish([this] { advance_stop(); });
  }

  void advance_stop() {
    const bool is_late = loop_.now() >= stage_deadline_;
    if (stage_ == Stage::serving) {
      worker_.drain();
      stage_ = Stage::draining;
    }
    if (stage_ == Stage::draining && (worker_.is_drained() || is_late)) {
      if (!worker_.is_drained()) {
        log::warning("cutting off work that is unfinished at drain_timeout",
                     {{"connections", worker_.connection_count()}});
        worker_.cut_off();
      }
      drained_.arrive();
      stage_ = Stage::awaiting_drained;
    }
    if (stage_ == Stage::awaiting_drained && (drained_.have_all_arrived() || is_late)) {
      worker_.close_sessions();
      stage_deadline_ = later(loop_.now(), settings_.hooks_timeout());
      stage_ = Stage::closing_sessions;
    }
    if (stage_ == Stage::closing_sessions && worker_.are_sessions_quiet()) {
      closed_.arrive();
      stage_ = Stage::awaiting_closed;
    }
    const bool is_quiet = worker_.are_sessions_quiet();
    if (stage_ >= Stage::closing_sessions &&
        ((is_quiet && closed_.have_all_arrived()) || loop_.now() >= stage_deadline_)) {
      if (!is_quiet) {
        log::error("stopping before every Session has finished its calls and its on_idle");
      }
      loop_.stop();
    }
    loop_.set_timer(stop_timer_, drain_check_period);
  }

  reflect::Document document_;
  NodeSettings settings_;
  RunFolder folder_;
  Barrier drained_;
  Barrier closed_;
  Loop loop_;
  Signals signals_;
  Worker worker_;
  Intake intake_;
  Watch channel_;
  MemberTimer<WorkerProcess, &WorkerProcess::report> report_timer_{*this};
  MemberTimer<WorkerProcess, &WorkerProcess::advance_stop> stop_timer_{*this};
  Stage stage_ = Stage::serving;
  TimePoint stage_deadline_ = never;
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
