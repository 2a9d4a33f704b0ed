#include "cli/commands.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <gyre/reflect/json.hpp>

#include "cli/asking.hpp"
#include "cluster/etcd_membership.hpp"
#include "node/loading.hpp"
#include "node/master.hpp"
#include "node/worker.hpp"
#include "sql/engine.hpp"
#include "sql/migrate.hpp"
#include "sql/session_import.hpp"

namespace gyre::cli {
namespace {

using Verb = node::Request::Verb;

void print_listener(std::string_view address, std::string_view protocol, bool has_tls) {
  fmt::print("  Listener  {} for {}{}\n", address, protocol, has_tls ? " over TLS" : "");
}

std::vector<Module> load_in_place(const node::NodeSettings& settings) {
  return node::load_modules(settings,
                            [&](std::size_t index) { return settings.modules[index].text; });
}

}  // namespace

node::Source Options::source() const {
  node::Source given{.file = file};
  for (const std::string& assignment : overrides) {
    given.overrides.push_back({assignment, std::filesystem::current_path()});
  }
  return given;
}

std::string own_path() {
  return std::filesystem::read_symlink(node::own_program);
}

int run(const Options& options) {
  node::Master(options.source(), cluster::make_membership).run();
  return EXIT_SUCCESS;
}

int resume(int state_file) {
  node::Master master(node::Succession::read(Descriptor(state_file)), cluster::make_membership);
  master.run();
  return EXIT_SUCCESS;
}

int check(const Options& options) {
  reflect::Document document = reflect::Document::load(options.file, options.source().overrides);
  const auto settings = node::NodeSettings::read(document);
  node::check_module_files(document, settings);
  Loop loop(settings.loop_options());
  const std::vector<node::Listener> listeners = settings.listeners();
  node::Worker worker(loop,
                      {1, std::move(document), load_in_place, node::TlsBundle::read(listeners)});

  worker.version().snapshots().validate();
  fmt::print("{} is valid: {}, with {}\n", options.file,
             *settings.workers == 1 ? "1 worker" : fmt::format("{} workers", *settings.workers),
             loop.backend_name());
  for (const node::Listener& listener : listeners) {
    print_listener(listener.listen->to_string(), *listener.protocol, listener.tls.has_value());
  }
  if (settings.admin.listen) {
    print_listener(settings.admin.listen->to_string(), "admin", false);
  }
  const Manifest manifest = worker.version().manifest();
  for (const std::string& route : manifest.routes) {
    fmt::print("  Cmd       {}\n", route);
  }
  for (const auto& [type, versions] : manifest.sessions) {
    if (manifest.passing_states.contains(type)) {
      continue;
    }
    fmt::print("  {}   {}{}\n", type.contains('.') ? "Log    " : "Session", type,
               manifest.durable_sessions.contains(type) ? ", durable" : "");
  }
  return EXIT_SUCCESS;
}

int migrate(const Options& options) {
  reflect::Document document = reflect::Document::load(options.file, options.source().overrides);
  const auto settings = node::NodeSettings::read(document);
  std::map<std::string, sql::Options> databases;
  document.read("sql", reflect::type_of<decltype(databases)>(), &databases);
  std::erase_if(databases, [](const auto& entry) { return !entry.second.migrations; });
  if (databases.empty()) {
    throw Error(
        Code::invalid_argument,
        fmt::format(R"({}: no table [sql.NAME] has a line such as migrations = "migrations")",
                    options.file));
  }
  Loop loop(settings.loop_options());
  for (const auto& [name, database] : databases) {
    try {
      sql::Engine engine(loop, database, settings.state_dir.text, name);
      gyre::run(loop, sql::migrate(engine, [&](const std::string& file) {
                  fmt::print("{}: applied {}\n", name, file);
                }));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}: {}", name, error.message()));
    }
    fmt::print("{}: up to date\n", name);
  }
  return EXIT_SUCCESS;
}

int import_sessions(const Options& options) {
  reflect::Document document = reflect::Document::load(options.file, options.source().overrides);
  const auto settings = node::NodeSettings::read(document);
  // Its lock keeps the service from running meanwhile.
  const auto folder = node::RunFolder::claim(settings.state_dir.text);
  const std::string file =
      options.from.empty() ? settings.state_dir.text + "/gyre-sessions.db" : options.from;
  Loop loop(settings.loop_options());
  const sql::Imported imported = gyre::run(loop, sql::import_sessions(file, settings.durable));
  fmt::print("imported {} Sessions, {} Log entries and {} idempotency keys from {}\n",
             imported.sessions, imported.log_entries, imported.receipts, file);
  return EXIT_SUCCESS;
}

int status(const Options& options) {
  const std::optional<Reached> reached = ask(options, {Verb::status});
  if (!reached) {
    return not_running;
  }
  const node::Status& status = reached->reply.status.value();
  if (options.wants_json) {
    fmt::print("{}\n", to_json(status));
    return EXIT_SUCCESS;
  }
  fmt::print("{}, master {}, version {}, up {}s\n", word_for(status.state), status.pid,
             status.version, status.uptime_seconds);
  for (const node::Status::Listener& listener : status.listeners) {
    print_listener(listener.address, listener.protocol, listener.tls);
  }
  constexpr std::string_view row = "{:>6}  {:>8}  {:<8}  {:<8}  {:>11}  {:>9}  {:>5}  {:>8}\n";
  fmt::print(row, "worker", "pid", "state", "io", "connections", "sessions", "slots", "restarts");
  for (const node::Status::Worker& worker : status.workers) {
    fmt::print(row, worker.index, worker.pid, word_for(worker.state), worker.io, worker.connections,
               worker.sessions, worker.slots, worker.restarts);
  }
  return EXIT_SUCCESS;
}

int stop(const Options& options) {
  if (const std::optional<Reached> reached = ask(options, {Verb::stop})) {
    reached->folder.wait_until_unclaimed();
    fmt::print("stopped\n");
  }
  return EXIT_SUCCESS;
}

int set_log_level(const Options& options) {
  const auto level = from_json<log::Level>(to_json(options.level));
  if (!ask(options, {.verb = Verb::log, .level = level})) {
    return not_running;
  }
  fmt::print("the log level is {}, until the next swap\n", word_for(level));
  return EXIT_SUCCESS;
}

int reload(const Options& options) {
  return ask_for_change(options, {Verb::reload});
}

int rollback(const Options& options) {
  return ask_for_change(options, {Verb::rollback});
}

int scale(const Options& options) {
  return ask_for_change(options, {.verb = Verb::scale, .workers = options.workers});
}

int upgrade(const Options& options) {
  return ask_for_change(options, {.verb = Verb::upgrade, .program = own_path()});
}

}  // namespace gyre::cli
