#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <csignal>

#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>

#include "admin/admin_process.hpp"
#include "app/module.hpp"
#include "cli/commands.hpp"
#include "node/worker_process.hpp"

namespace {

using gyre::cli::Options;
using Function = int (*)(const Options&);

// Adds commands that take a settings file.
struct CommandList {
  CLI::App* operator()(const char* name, const char* summary, Function function) const {
    CLI::App* command = parent.add_subcommand(name, summary);
    if (function == gyre::cli::scale) {
      command->add_option("workers", options.workers, "How many")->required();
    } else if (function == gyre::cli::set_log_level) {
      command->add_option("level", options.level, "The least that is logged")
          ->required()
          ->transform(CLI::IsMember({"debug", "info", "warning", "error"}, CLI::ignore_case));
    } else if (function == gyre::cli::cluster_set || function == gyre::cli::cluster_unset) {
      command
          ->add_option("setting", options.setting,
                       function == gyre::cli::cluster_set ? "KEY=VALUE" : "KEY")
          ->required();
    }
    command->add_option("file", options.file, "The settings file")->capture_default_str();
    // Not a vector option, from whose values CLI11 would take the brackets of a TOML array.
    command->add_option("--set", "Overrides a setting; may be repeated")
        ->type_name("KEY=VALUE")
        ->take_all()
        ->each([&overrides = options.overrides](const std::string& value) {
          overrides.push_back(value);
        });
    command->callback([&choice = chosen, function] { choice = function; });
    return command;
  }

  CLI::App& parent;
  Options& options;
  Function& chosen;
};

void add_cluster_commands(const CommandList& add) {
  add.parent.require_subcommand(1);
  add("status", "Shows the nodes, their slots and the live settings", gyre::cli::cluster_status)
      ->add_flag("--json", add.options.wants_json, "Prints JSON");
  add("reload", "Reloads the nodes one at a time, and stops at the first failure",
      gyre::cli::cluster_reload);
  add("set", "Changes a setting on every node", gyre::cli::cluster_set);
  add("unset", "Removes a live setting", gyre::cli::cluster_unset);
}

void add_project_commands(const CommandList& add) {
  CLI::App* dev =
      add("dev", "Builds and serves a project, and swaps in each edit", gyre::cli::develop);
  dev->add_option("--sources", add.options.sources, "The folder to watch")->capture_default_str();
  dev->add_option("--build", add.options.build, "CMake's build folder")->capture_default_str();
  dev->add_option("--target", add.options.target, "What to build")->capture_default_str();
  add.parent.add_subcommand("new", "Makes a project")
      ->callback([&chosen = add.chosen] { chosen = gyre::cli::create; })
      ->add_option("name", add.options.project, "Its folder")
      ->required();
}

int dispatch(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "worker") {
    return gyre::node::run_worker_process();
  }
  if (argc == 2 && std::string_view(argv[1]) == "admin") {
    return gyre::admin::run_admin_process();
  }
  if (argc == 2 && std::string_view(argv[1]) == "symbolise") {
    return gyre::cli::symbolise();
  }
  if (argc > 1 && std::string_view(argv[1]) == "scan-awaits") {
    return gyre::cli::scan_awaits({argv + 2, argv + argc});
  }
  if (argc == 3 && std::string_view(argv[1]) == "resume") {
    return gyre::cli::resume(std::stoi(argv[2]));
  }
  const auto& linked = gyre::linked_module();
  CLI::App app("Runs a service that is built with Gyre.", linked ? linked->name : "gyre");
  app.set_version_flag("--version", "gyre " GYRE_VERSION);
  app.failure_message([&](const CLI::App*, const CLI::Error& error) {
    return fmt::format("{0}: {1}; see {0} --help\n", app.get_name(), error.what());
  });

  Options options;
  Function chosen = nullptr;
  const CommandList add{app, options, chosen};
  add("run", "Serves, until SIGTERM, Ctrl-C or gyre stop", gyre::cli::run);
  add("check", "Loads the settings and the modules, and lists what they serve", gyre::cli::check);
  add("migrate", "Applies each database's numbered SQL files", gyre::cli::migrate);
  add("import-sessions", "Copies the durable Sessions of a SQLite file into PostgreSQL",
      gyre::cli::import_sessions)
      ->add_option("--from", options.from, "The file, if it is not gyre-sessions.db in state_dir");
  add("status", "Shows the running service and its workers", gyre::cli::status)
      ->add_flag("--json", options.wants_json, "Prints JSON");
  add("top", "Shows rates, latencies, workers and errors, live on a terminal", gyre::cli::top)
      ->add_flag("--json", options.wants_json, "Prints JSON, once");
  add("inspect", "Lists what each waiting Step waits for, and for how long", gyre::cli::inspect)
      ->add_flag("--json", options.wants_json, "Prints JSON");
  add("log", "Changes the running service's log level", gyre::cli::set_log_level);
  add("stop", "Drains the running service, and waits until it has ended", gyre::cli::stop);
  add("reload", "Swaps in the modules and settings as they are now", gyre::cli::reload);
  add("rollback", "Returns to the version before the last swap", gyre::cli::rollback);
  add("scale", "Changes the number of workers", gyre::cli::scale);
  add("upgrade", "Replaces the running binary with this one", gyre::cli::upgrade);
  add_cluster_commands(
      {*app.add_subcommand("cluster", "Works on the cluster, through this node"), options, chosen});
  if (!linked) {
    add_project_commands(add);
  }
  app.require_subcommand(0, 1);

  CLI11_PARSE(app, argc, argv);
  if (chosen == nullptr) {
    fmt::print(stderr, "{}", app.help());
    return EXIT_FAILURE;
  }
  return chosen(options);
}

}  // namespace

int gyre::cli::run_command_line(int argc, char** argv) {
  // A reader of the logs that goes away must not take the service with it.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return dispatch(argc, argv);
  } catch (...) {
    gyre::log::flush(std::chrono::seconds(1));
    std::fprintf(stderr, "gyre: %s\n", gyre::to_error(std::current_exception()).what());
    return EXIT_FAILURE;
  }
}
