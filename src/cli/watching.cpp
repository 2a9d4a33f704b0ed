// `gyre inspect` and `gyre top`.
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <thread>

#include "cli/asking.hpp"
#include "reflect/wording.hpp"

namespace gyre::cli {
namespace {

using Verb = node::Request::Verb;

// A key or an error may hold what would drive the terminal.
std::string harmless(std::string_view text, std::size_t longest = 1024) {
  std::string escaped = reflect::excerpt(text, longest);
  for (std::size_t at = 0; (at = escaped.find('\\', at)) != std::string::npos; ++at) {
    if (escaped[at + 1] == '"' || escaped[at + 1] == '\\') {
      escaped.erase(at, 1);
    }
  }
  return escaped;
}

std::string time_text(std::int64_t milliseconds) {
  return milliseconds < 1000 ? fmt::format("{} ms", milliseconds)
                             : fmt::format("{:.1f} s", static_cast<double>(milliseconds) / 1000);
}

void print_waiting(const node::WaitingSteps& steps) {
  const std::string longest = time_text(steps.longest_milliseconds);
  fmt::print("  {} for {}\n",
             steps.count == 1 ? fmt::format("1 Step has waited {}", longest)
                              : fmt::format("{} Steps have waited {} to {}", steps.count,
                                            time_text(steps.shortest_milliseconds), longest),
             harmless(steps.waits_for));
  std::vector<std::string> lines = steps.stack;
  lines.insert(lines.end(),
               {steps.session, steps.cmd, steps.trace_id.empty() ? "" : "trace " + steps.trace_id});
  for (const std::string& line : lines) {
    if (!line.empty()) {
      fmt::print("      {}\n", harmless(line));
    }
  }
}

std::string latency_text(double seconds) {
  if (seconds <= 0.0001) {
    return seconds == 0 ? "-" : "<0.1ms";
  }
  return seconds < 1 ? fmt::format("{:.3g}ms", seconds * 1000) : fmt::format("{:.3g}s", seconds);
}

std::vector<std::string> lines_of(const node::Overview& view) {
  constexpr std::size_t most_cmds = 10;
  constexpr std::size_t most_others = 3;
  const auto first = [](const auto& all, std::size_t most) {
    return std::span(all).first(std::min(all.size(), most));
  };
  const node::Status& status = view.status;
  std::vector<std::string> lines{
      fmt::format("{}, version {}, up {}s, loop lag p99 {}, {:.0f} stalls", word_for(status.state),
                  status.version, status.uptime_seconds, latency_text(view.lag_p99),
                  view.stall_count),
      "",
      fmt::format("{:>10}  {:>10}  {:>8}  {:>8}  {:>12}  cmd", "calls/s", "failures/s", "p50",
                  "p99", "in all")};
  const auto add_load = [&](const node::Overview::Load& load, std::string_view name) {
    lines.push_back(fmt::format("{:>10.0f}  {:>10.0f}  {:>8}  {:>8}  {:>12.0f}  {}",
                                load.per_second, load.failures_per_second, latency_text(load.p50),
                                latency_text(load.p99), load.total, harmless(name)));
  };
  add_load(view.load, "(all)");
  for (const node::Overview::Cmd& cmd : first(view.cmds, most_cmds)) {
    add_load(cmd.load, cmd.route);
  }
  constexpr std::string_view row = "{:>6}  {:>8}  {:<8}  {:>5}  {:>11}  {:>9}  {:>8}";
  lines.insert(lines.end(), {"", fmt::format(row, "worker", "pid", "state", "busy", "connections",
                                             "sessions", "restarts")});
  for (std::size_t index = 0; index < status.workers.size(); ++index) {
    const node::Status::Worker& worker = status.workers[index];
    lines.push_back(fmt::format(row, worker.index, worker.pid, word_for(worker.state),
                                fmt::format("{:.0f}%", view.busy[index] * 100), worker.connections,
                                worker.sessions, worker.restarts));
  }
  lines.emplace_back();
  for (const HotKey& key : first(view.hot_keys, most_others)) {
    lines.push_back(fmt::format("hot key  {:.0f}/s  {}", key.calls, harmless(key.session)));
  }
  for (const auto* remarks : {&view.errors, &view.stalls}) {
    for (const log::Remark& remark : first(*remarks, most_others)) {
      lines.push_back(fmt::format("{}  {}s ago  {}{}", word_for(remark.level),
                                  (view.time - remark.time) / 1000, harmless(remark.message),
                                  harmless(remark.fields.substr(0, remark.fields.find('\n')))));
    }
  }
  return lines;
}

// Over what was there, and cut to the window.
void draw(const std::vector<std::string>& lines) {
  winsize window{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  const std::size_t rows = window.ws_row > 1 ? window.ws_row - 1 : SIZE_MAX;
  std::string screen = "\x1b[H";
  for (const std::string& line : std::span(lines).first(std::min(lines.size(), rows))) {
    screen +=
        reflect::valid_text(line, window.ws_col > 1 ? window.ws_col - 1 : SIZE_MAX) + "\x1b[K\n";
  }
  fmt::print("{}\x1b[J", screen);
  std::fflush(stdout);
}

}  // namespace

int inspect(const Options& options) {
  const std::optional<Reached> reached = ask(options, {Verb::inspect});
  if (!reached) {
    return not_running;
  }
  if (options.wants_json) {
    fmt::print("{}\n", to_json(reached->reply.inspections));
    return EXIT_SUCCESS;
  }
  for (const node::Inspection& found : reached->reply.inspections) {
    fmt::print("worker {}{}\n", found.worker,
               !found.has_answered   ? " does not answer; the log says where its loop is stalled"
               : found.steps.empty() ? ": no Step is waiting"
                                     : "");
    std::ranges::for_each(found.steps, print_waiting);
    if (found.left_out > 0) {
      fmt::print("  {} more have waited for less time\n", found.left_out);
    }
  }
  return EXIT_SUCCESS;
}

int top(const Options& options) {
  while (const std::optional<Reached> reached = ask(options, {Verb::overview})) {
    const node::Overview& view = reached->reply.overview.value();
    if (options.wants_json) {
      fmt::print("{}\n", to_json(view));
      return EXIT_SUCCESS;
    }
    if (isatty(STDOUT_FILENO) == 0) {
      for (const std::string& line : lines_of(view)) {
        fmt::print("{}\n", line);
      }
      return EXIT_SUCCESS;
    }
    draw(lines_of(view));
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  return not_running;
}

}  // namespace gyre::cli
