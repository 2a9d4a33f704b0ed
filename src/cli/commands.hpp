// The subcommands of `gyre`. Each returns the exit status, or throws one line.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace gyre::node {
struct Source;
}

namespace gyre::cli {

struct Options {
  std::string file = "gyre.toml";
  std::vector<std::string> overrides;
  bool wants_json = false;
  unsigned workers = 0;
  std::string level;
  /// For `import-sessions`.
  std::string from;
  /// For `cluster set` and `cluster unset`.
  std::string setting;
  /// For `new`.
  std::string project;
  /// For `dev`.
  std::string sources = ".";
  std::string build = "build";
  std::string target = "all";

  node::Source source() const;
};

/// The whole of `main`. It throws nothing.
int run_command_line(int argc, char** argv);

int run(const Options& options);
int check(const Options& options);
int migrate(const Options& options);
int import_sessions(const Options& options);
int status(const Options& options);
int stop(const Options& options);
int inspect(const Options& options);
int top(const Options& options);
int set_log_level(const Options& options);
int reload(const Options& options);
int rollback(const Options& options);
int scale(const Options& options);
int upgrade(const Options& options);
int cluster_status(const Options& options);
int cluster_reload(const Options& options);
int cluster_set(const Options& options);
int cluster_unset(const Options& options);
int create(const Options& options);
int develop(const Options& options);

/// What a master runs in its own place during an upgrade.
int resume(int state_file);

/// What a master runs to find the lines of a stack.
int symbolise();

/// What a module's build runs on its sources.
int scan_awaits(std::span<char*> files);

/// The path of this `gyre`.
std::string own_path();

}  // namespace gyre::cli
