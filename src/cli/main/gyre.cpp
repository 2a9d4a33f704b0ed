// The `gyre` command, which loads its modules.

#include "cli/commands.hpp"

int main(int argc, char** argv) {
  return gyre::cli::run_command_line(argc, argv);
}
