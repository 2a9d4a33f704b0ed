// The same commands, in a program that gyre_add_executable links with its module.

#include "app/module.hpp"
#include "cli/commands.hpp"

// cmake/GyreExecutable.cmake defines it.
extern "C" const char* gyre_program_name();

int main(int argc, char** argv) {
  gyre::linked_module() = {gyre_program_name(), gyre_module};
  return gyre::cli::run_command_line(argc, argv);
}
