#include "node/incident_log.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include <gyre/observe/log.hpp>

#include "app/module.hpp"
#include "core/trail.hpp"
#include "node/own_program.hpp"
#include "node/symbols.hpp"
#include "observe/outcall.hpp"
#include "observe/trace_headers.hpp"
#include "reflect/wording.hpp"

namespace gyre::node {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_waiting_reports = 8;
constexpr std::size_t most_kept_crashes = 10;
constexpr std::size_t longest_function = 160;

bool has_changed_since(const std::string& path, WallClock::time_point time) {
  struct stat status{};
  return stat(path.c_str(), &status) != 0 ||
         std::chrono::seconds(status.st_ctim.tv_sec) +
                 std::chrono::nanoseconds(status.st_ctim.tv_nsec) >
             time.time_since_epoch();
}

bool is_users_own(const CodePlace& place) {
  const std::string file = fs::path(place.file).lexically_normal();
  return place.line > 0 && !file.starts_with("/usr/") && !file.contains("/include/c++/") &&
         !is_framework_file(file);
}

void remove_oldest(const fs::path& crashes) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> kept;
  for (const fs::directory_entry& entry : fs::directory_iterator(crashes, ignored)) {
    kept.emplace_back(entry.last_write_time(ignored), entry.path());
  }
  std::ranges::sort(kept, std::greater());
  for (; kept.size() > most_kept_crashes; kept.pop_back()) {
    fs::remove_all(kept.back().second, ignored);
  }
}

}  // namespace

struct IncidentLog::Report {
  struct Frame {
    /// Its object is empty if that file cannot be trusted to be what was loaded.
    CodeAddress address;
    std::string name;
    bool is_module;
  };

  unsigned worker;
  pid_t pid;
  std::string cmd = {};
  std::string session = {};
  std::string trace_id = {};
  std::vector<Frame> frames = {};
  /// Of a stall.
  Duration so_far = {};
  // Of a crash.
  std::string signal = {};
  std::string modules_folder = {};
};

IncidentLog::Report IncidentLog::read(const Child& child, const Incident* incident) const {
  Report report{child.index(), child.pid()};
  if (incident == nullptr) {
    return report;
  }
  report.cmd = incident->cmd.get();
  report.trace_id = trace::id_of({incident->trace_id_high, incident->trace_id_low});
  if (const std::string type = incident->session_type.get(); !type.empty()) {
    report.session =
        describe({"Session", type, incident->session_method.get(), incident->session_key.get()});
  }
  const std::size_t count = std::min<std::size_t>(incident->frame_count, incident->frames.size());
  // The program's own frames only start the loop, unless a module's follow: ASan's wrappers of the
  // C library are in the program too.
  std::optional<std::size_t> end;
  for (const Incident::Frame& frame : std::span(incident->frames).first(count)) {
    std::string object = frame.object.get();
    const std::optional<std::string> copy = folder_.module_name(object);
    std::optional<std::string> module = copy;
    if (const auto& linked = linked_module(); linked && object.empty()) {
      object = own_program;
      module = linked->name;
    }
    if (module) {
      end.reset();
    } else if (object.empty() && !end && !report.frames.empty()) {
      end = report.frames.size();
    }

    const bool is_as_loaded = copy || !has_changed_since(object, child.started_at());
    report.frames.push_back({{is_as_loaded ? object : "", frame.offset},
                             module.value_or(object.empty() ? "gyre" : fs::path(object).filename()),
                             module.has_value()});
  }
  report.frames.resize(end.value_or(count));

  return report;
}

void IncidentLog::report_stall(const Child& child, const Incident* incident, Duration so_far) {
  if (reporting_.size() < most_waiting_reports) {
    Report report = read(child, incident);
    report.so_far = so_far;
    reporting_.adopt(write(std::move(report)));
  }
}

void IncidentLog::report_crash(const Child& child) {
  const Incident& crash = child.vitals()->box().crash;
  if (crash.mark == 0 || reporting_.size() >= 2 * most_waiting_reports) {
    return;
  }
  Report report = read(child, &crash);
  const char* name = sigabbrev_np(crash.signal);
  report.signal = fmt::format("SIG{}", name != nullptr ? name : "?");
  if (crash.signal == SIGSEGV || crash.signal == SIGBUS) {
    report.signal += fmt::format(" at the address {:#x}", crash.fault_address);
  }
  keep_modules(report, child.pid());
  reporting_.adopt(write(std::move(report)));
}

// A core dump names the copies, which a rollback or a stop is about to remove. Links take no room
// until then.
void IncidentLog::keep_modules(Report& report, pid_t worker) const {
  const fs::path crashes = fs::path(folder_.path()).parent_path() / "gyre.crashes";
  const fs::path kept = crashes / std::to_string(worker);
  std::error_code problem;
  mkdir(crashes.c_str(), S_IRWXU);
  fs::create_directory(kept, problem);
  report.modules_folder = problem ? "" : kept;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path(), problem)) {
    const fs::path link = kept / entry.path().filename();
    if (folder_.module_name(entry.path().native()) &&
        ::link(entry.path().c_str(), link.c_str()) == 0) {
      for (Report::Frame& frame : report.frames) {
        if (frame.address.object == entry.path()) {
          frame.address.object = link;
        }
      }
    }
  }
  remove_oldest(crashes);
}

Step<> IncidentLog::write(Report report) {
  const Mutex::Guard turn = co_await one_at_a_time_.lock();
  std::vector<CodeAddress> addresses(report.frames.size());
  std::ranges::transform(report.frames, addresses.begin(), &Report::Frame::address);
  CodePlaces places;
  if (!addresses.empty()) {
    places = co_await symbolise(addresses);
  }
  std::string stack;
  std::string line;
  const Report::Frame* in_module = nullptr;
  for (std::size_t index = 0; index < places.size(); ++index) {
    const Report::Frame& frame = report.frames[index];
    in_module = in_module == nullptr && frame.is_module ? &frame : in_module;
    for (const CodePlace& place :
         places[index].empty() ? std::vector<CodePlace>(1) : places[index]) {
      const std::string where = place.line > 0
                                    ? fmt::format("{}:{}", place.file, place.line)
                                    : fmt::format("{}+{:#x}", frame.name, frame.address.offset);
      line = line.empty() && frame.is_module && is_users_own(place) ? where : line;
      stack += fmt::format("{} at {}\n",
                           place.function.empty()
                               ? "?"
                               : reflect::excerpt(short_name(place.function), longest_function),
                           where);
    }
  }
  const auto write_with = [&](auto log_at, std::string_view message, auto... own) {
    log_at(message, {{"worker", report.worker},
                     {"worker_pid", report.pid},
                     own...,
                     {"cmd", report.cmd},
                     {"session", report.session},
                     {"trace_id", report.trace_id},
                     {"line", line},
                     log::Field::lines("stack", stack)});
  };
  if (report.signal.empty()) {
    write_with(log::warning, stall_message, log::Field("for", report.so_far));
  } else {
    write_with(
        log::error, "a worker has crashed", log::Field("signal", report.signal),
        log::Field("module", in_module != nullptr ? in_module->name : ""),
        log::Field("build_id", in_module != nullptr ? build_id_of(in_module->address.object) : ""),
        log::Field("modules_kept_in", report.modules_folder));
  }
}

}  // namespace gyre::node
