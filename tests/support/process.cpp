#include "support/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/loop_test.hpp"

namespace gyre::testing {
namespace {

char state_of(pid_t process) {
  const std::string status = read_file(fmt::format("/proc/{}/stat", process));
  return status.empty() ? 'X' : status[status.rfind(')') + 2];
}

}  // namespace

Process::Process(std::vector<std::string> command, const std::function<void()>& prepare) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  const std::string output = folder_.write("output", "");
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int file = open(output.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    if (prepare) {
      prepare();
    }
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
}

Process::~Process() {
  if (!has_ended()) {
    signal(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
}

void Process::signal(int number) const {
  if (!status_) {
    kill(pid_, number);
  }
}

bool Process::has_ended() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_.has_value();
}

int Process::wait() {
  wait_until([this] { return has_ended(); });
  return *status_;
}

bool is_alive(pid_t process) {
  return !std::string_view("XZ").contains(state_of(process));
}

void pause_process(pid_t process) {
  kill(process, SIGSTOP);
  wait_until([&] { return state_of(process) == 'T'; });
}

}  // namespace gyre::testing
