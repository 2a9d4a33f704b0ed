#include "cli/commands.hpp"

#include <fmt/core.h>

#include <gyre/reflect/json.hpp>

#include "app/session_host.hpp"
#include "node/master.hpp"
#include "node/module_files.hpp"
#include "node/worker.hpp"

namespace gyre::cli {
namespace {

// As init scripts have it.
constexpr int not_running = 3;

reflect::Document load(const Options& options) {
  return reflect::Document::load(options.file, options.overrides);
}

struct Reached {
  node::RunFolder folder;
  std::string answer;
};

// Reads only state_dir, so that a mistake elsewhere in the file does not lock the operator out.
std::optional<Reached> ask(const Options& options, std::string_view command) {
  node::Whereabouts whereabouts{};
  reflect::Document::peek(options.file, options.overrides, reflect::type_of<node::Whereabouts>(),
                          &whereabouts);
  if (auto folder = node::RunFolder::find(whereabouts.state_dir.text)) {
    if (auto answer = node::ask_master(*folder, command)) {
      return Reached{std::move(*folder), std::move(*answer)};
    }
  }
  fmt::print(stderr, "gyre: no service is running with the state_dir {}\n",
             whereabouts.state_dir.text);
  return std::nullopt;
}

void print_listener(std::string_view address, std::string_view protocol, bool has_tls) {
  fmt::print("  Listener  {} for {}{}\n", address, protocol, has_tls ? " over TLS" : "");
}

template <class Enum>
std::string word_for(Enum value) {
  return from_json<std::string>(to_json(value));
}

}  // namespace

int run(const Options& options) {
  node::Master(load(options)).run();
  return EXIT_SUCCESS;
}

int check(const Options& options) {
  reflect::Document document = load(options);
  const auto settings = node::NodeSettings::read(document);
  node::check_module_files(document, settings);
  std::vector<Module> modules;
  modules.reserve(settings.modules.size());
  for (const Path& path : settings.modules) {
    modules.emplace_back(path.text, path.text);
  }
  Loop loop(settings.loop_options());
  const std::vector<node::Listener> listeners = settings.listeners();
  node::Worker worker(loop,
                      {document, settings, std::move(modules), node::TlsBundle::read(listeners)});

  fmt::print("{} is valid: {}, with {}\n", options.file,
             *settings.workers == 1 ? "1 worker" : fmt::format("{} workers", *settings.workers),
             loop.backend_name());
  for (const node::Listener& listener : listeners) {
    print_listener(listener.listen->to_string(), *listener.protocol, listener.tls.has_value());
  }
  for (const Cmd& cmd : worker.runtime().cmds()) {
    fmt::print("  Cmd       {}{}\n", cmd.protocol == "http" ? "" : cmd.protocol + " ", cmd.route);
  }
  for (const auto& kind : worker.runtime().sessions().kinds()) {
    fmt::print("  Session   {}\n", kind->name());
  }
  return EXIT_SUCCESS;
}

int status(const Options& options) {
  const std::optional<Reached> reached = ask(options, "status");
  if (!reached) {
    return not_running;
  }
  if (options.wants_json) {
    fmt::print("{}\n", reached->answer);
    return EXIT_SUCCESS;
  }
  const auto status = from_json<node::Status>(reached->answer);
  fmt::print("{}, master {}, up {}s\n", word_for(status.state), status.pid, status.uptime_seconds);
  for (const node::Status::Listener& listener : status.listeners) {
    print_listener(listener.address, listener.protocol, listener.tls);
  }
  constexpr std::string_view row = "{:>6}  {:>8}  {:<8}  {:<8}  {:>11}  {:>9}  {:>8}\n";
  fmt::print(row, "worker", "pid", "state", "io", "connections", "sessions", "restarts");
  for (const node::Status::Worker& worker : status.workers) {
    fmt::print(row, worker.index, worker.pid, word_for(worker.state), worker.io, worker.connections,
               worker.sessions, worker.restarts);
  }
  return EXIT_SUCCESS;
}

int stop(const Options& options) {
  if (const std::optional<Reached> reached = ask(options, "stop")) {
    reached->folder.wait_until_unclaimed();
    fmt::print("stopped\n");
  }
  return EXIT_SUCCESS;
}

}  // namespace gyre::cli
