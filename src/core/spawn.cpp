#include "core/spawn.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "core/blocking_file.hpp"
#include "core/duplicate.hpp"

namespace gyre {
namespace {

void check_preparation(int error_number) {
  if (error_number != 0) {
    throw system_failure("cannot prepare a child process", error_number);
  }
}

// What happens in the child before its program is loaded.
class Preparation {
 public:
  Preparation() {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    // sigfillset leaves out glibc's own two signals, which the child would then ignore.
    std::memset(&signals, 0xff, sizeof signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(
        &attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  }
  Preparation(const Preparation&) = delete;
  Preparation& operator=(const Preparation&) = delete;
  ~Preparation() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  /// Returns this side's end, if the stream is a pipe.
  Descriptor connect(int stream, Stdio kind) {
    if (kind == Stdio::null) {
      check_preparation(
          posix_spawn_file_actions_addopen(&actions_, stream, "/dev/null", O_RDWR, 0));
    }
    return kind == Stdio::pipe ? connect_pipe(stream) : Descriptor();
  }

  void enter(const char* folder) {
    check_preparation(posix_spawn_file_actions_addchdir_np(&actions_, folder));
  }

  /// Returns an errno, or 0.
  int launch(pid_t& id, const std::vector<char*>& arguments,
             const std::vector<char*>& environment) {
    check_preparation(posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1));
    return posix_spawnp(&id, arguments[0], &actions_, &attributes_, arguments.data(),
                        environment.data());
  }

 private:
  Descriptor connect_pipe(int stream) {
    std::array<int, 2> ends{};
    check_system_call(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    Descriptor ours(ends[stream == STDIN_FILENO ? 1 : 0]);
    Descriptor theirs(ends[stream == STDIN_FILENO ? 0 : 1]);
    ::fcntl(ours.number(), F_SETFL, O_NONBLOCK);
    // With the number of a standard stream, it could be overwritten as another is set up.
    if (theirs.number() <= STDERR_FILENO) {
      theirs = duplicate(theirs);
    }
    check_preparation(posix_spawn_file_actions_adddup2(&actions_, theirs.number(), stream));
    child_ends_[stream] = std::move(theirs);
    return ours;
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::array<Descriptor, 3> child_ends_;
};

[[noreturn]] void refuse(const Command& command, std::string_view reason) {
  throw Error(Code::internal, fmt::format("cannot start \"{}\": {}", command.program, reason));
}

char* checked_text(const std::string& text, const Command& command) {
  if (text.contains('\0')) {
    refuse(command, "an argument or a variable has a NUL byte");
  }
  return const_cast<char*>(text.c_str());
}

std::vector<char*> list_arguments(const Command& command) {
  std::vector<char*> list{const_cast<char*>(checked_path(command.program))};
  for (const std::string& argument : command.arguments) {
    list.push_back(checked_text(argument, command));
  }
  list.push_back(nullptr);
  return list;
}

std::vector<char*> list_environment(const Command& command) {
  std::vector<char*> list;
  if (command.inherits_environment) {
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      list.push_back(*entry);
    }
  }
  for (const std::string& entry : command.environment) {
    const std::size_t equals = entry.find('=');
    if (equals == 0 || equals == std::string::npos) {
      refuse(command, "write each entry of the environment as NAME=value");
    }
    const std::string_view prefix(entry.data(), equals + 1);
    std::erase_if(list, [&](std::string_view other) { return other.starts_with(prefix); });
    list.push_back(checked_text(entry, command));
  }
  list.push_back(nullptr);
  return list;
}

}  // namespace

Spawned spawn(const Command& command, Reaper& reaper) {
  const std::vector<char*> arguments = list_arguments(command);
  const std::vector<char*> environment = list_environment(command);
  Preparation preparation;
  Descriptor input = preparation.connect(STDIN_FILENO, command.input);
  Descriptor output = preparation.connect(STDOUT_FILENO, command.output);
  Descriptor errors = preparation.connect(STDERR_FILENO, command.errors);
  if (!command.folder.empty()) {
    preparation.enter(checked_path(command.folder));
  }
  pid_t id = 0;
  if (const int error_number = preparation.launch(id, arguments, environment); error_number != 0) {
    if (command.folder.empty()) {
      throw FileError("start", command.program, error_number);
    }
    throw FileError(fmt::format("start \"{}\" in", command.program), command.folder, error_number);
  }
  return {OwnedChild(reaper, id), std::move(input), std::move(output), std::move(errors)};
}

}  // namespace gyre
