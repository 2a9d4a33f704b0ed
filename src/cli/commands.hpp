// The subcommands of `gyre`. Each returns the exit status, or throws one line.
#pragma once

#include <string>
#include <vector>

namespace gyre::cli {

struct Options {
  std::string file = "gyre.toml";
  std::vector<std::string> overrides;
  bool wants_json = false;
};

int run(const Options& options);
int check(const Options& options);
int status(const Options& options);
int stop(const Options& options);

}  // namespace gyre::cli
