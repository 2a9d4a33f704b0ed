// Child processes. No shell is involved, so each argument reaches the program as it is.
//
// A child leads a process group of its own, has default signal handling, and inherits no descriptor
// beyond its three streams. Nothing in that group outlives the Process, and no zombie is left.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <gyre/core/pipe.hpp>

namespace gyre {

enum class Stdio { null, inherit, pipe };

struct Command {
  /// A name without a slash is looked for on this process's PATH.
  std::string program;
  std::vector<std::string> arguments{};
  /// "NAME=value" entries, which replace inherited ones of the same name.
  std::vector<std::string> environment{};
  bool inherits_environment = true;
  /// The working directory, from which a relative `program` is found too. Empty keeps this one.
  std::string folder{};
  Stdio input = Stdio::null;
  Stdio output = Stdio::inherit;
  Stdio errors = Stdio::inherit;
};

struct ExitStatus {
  int code = 0;    ///< -1 if a signal ended the child.
  int signal = 0;  ///< 0 if the child exited.

  bool succeeded() const { return code == 0; }
  bool operator==(const ExitStatus&) const = default;
};

/// Must be destroyed before its loop.
class Process {
 public:
  /// Throws a FileError if the program cannot be started. On cancellation it throws at once, and
  /// a child that had started is killed.
  static Step<Process> start(Command command);

  Process(Process&& other) noexcept = default;
  Process& operator=(Process&& other) noexcept;
  /// Kills whatever is left of the group, without waiting.
  ~Process();

  int id() const;

  // For the streams that are `Stdio::pipe`. A child stalls while a pipe that nobody reads is full.
  PipeWriter& input() { return input_; }
  PipeReader& output() { return output_; }
  PipeReader& errors() { return errors_; }

  /// Waits for the child to end. On cancellation it kills the group, and throws at once.
  Step<ExitStatus> wait();

  /// Sends the signal, SIGKILL by default, to the child and its group. Harmless once they have
  /// gone.
  void kill(int signal = 9);

 private:
  class State;

  Process() = default;

  detail::Shared<State> state_;
  PipeWriter input_;
  PipeReader output_;
  PipeReader errors_;
};

struct RunOptions {
  std::string input{};
  /// For each of the two outputs. A child that writes more is killed, and the call throws.
  std::size_t output_limit = std::size_t{16} << 20;
};

struct ProcessResult {
  ExitStatus status;
  std::string output;
  std::string errors;
};

/// Runs the command with all three streams piped, until it has ended and its outputs are closed.
/// An unsuccessful exit is a result, not an error. On cancellation it kills the group, and throws
/// at once.
Step<ProcessResult> run_process(Command command, RunOptions options = {});

}  // namespace gyre
