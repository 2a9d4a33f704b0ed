// A real process, whose output goes to a file. It is killed at the end of its scope.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/temporary_folder.hpp"

namespace gyre::testing {

class Process {
 public:
  /// `prepare` runs in the child, before the program.
  explicit Process(std::vector<std::string> command, const std::function<void()>& prepare = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool has_ended();

  /// The exit status, or 128 and the number of the signal.
  int wait();

  /// Standard output and standard error so far.
  std::string output() const { return read_file(folder_.path("output")); }

 private:
  TemporaryFolder folder_;
  pid_t pid_;
  std::optional<int> status_;
};

/// False for a process that has ended, even if nobody has collected it.
bool is_alive(pid_t process);

/// Sends SIGSTOP, and waits until it has taken effect.
void pause_process(pid_t process);

}  // namespace gyre::testing
