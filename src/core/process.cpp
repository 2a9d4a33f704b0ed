#include <fmt/core.h>

#include <csignal>
#include <memory>

#include <gyre/core/combine.hpp>
#include <gyre/core/offload.hpp>
#include <gyre/core/process.hpp>

#include "core/annex.hpp"
#include "core/awaited_descriptor.hpp"
#include "core/duplicate.hpp"
#include "core/spawn.hpp"

namespace gyre {

// A Step in `wait` shares this, and so learns how the child ended even after the Process has gone.
class Process::State final : public detail::Counted {
 public:
  State(Loop& loop, OwnedChild owned)
      : child(std::move(owned)), exit_(loop, duplicate(child.pidfd())) {}

  static Step<ExitStatus> wait(detail::Shared<State> state) {
    const auto kill = [](const OwnedChild* child) { child->signal_group(SIGKILL); };
    std::unique_ptr<const OwnedChild, decltype(kill)> unless_it_ends(&state->child);
    std::optional<ExitStatus> status;
    while (!(status = state->child.status())) {
      co_await state->exit_.until(Readiness::readable);
    }
    std::ignore = unless_it_ends.release();
    co_return *status;
  }

  OwnedChild child;

 private:
  AwaitedDescriptor exit_;
};

Step<Process> Process::start(Command command) {
  Loop& loop = Context::current().loop();
  // The reaper outlives every job, and is used only when the child is dropped, on the loop.
  Spawned spawned =
      co_await offload_blocking([command = std::move(command), &reaper = loop.annex().reaper()] {
        return spawn(command, reaper);
      });
  Process process;
  process.state_ = detail::Shared(new State(loop, std::move(spawned.child)));
  process.input_ = PipeWriter(loop, std::move(spawned.input));
  process.output_ = PipeReader(loop, std::move(spawned.output));
  process.errors_ = PipeReader(loop, std::move(spawned.errors));
  co_return process;
}

Process& Process::operator=(Process&& other) noexcept {
  Process taken(std::move(other));
  std::swap(state_, taken.state_);
  std::swap(input_, taken.input_);
  std::swap(output_, taken.output_);
  std::swap(errors_, taken.errors_);
  return *this;
}

Process::~Process() {
  kill(SIGKILL);
}

int Process::id() const {
  return state_->child.id();
}

// It starts even in a cancelled context, because it has to kill the child then too.
Step<ExitStatus> Process::wait() {
  Step<ExitStatus> step = State::wait(state_);
  step.frame().starts_when_cancelled = true;
  return step;
}

void Process::kill(int signal) {
  if (state_) {
    state_->child.signal_group(signal);
  }
}

namespace {

// A child is free to leave its input unread.
Step<> feed(PipeWriter& pipe, std::string bytes) {
  co_await pipe.write(std::move(bytes));
  pipe.close();
}

}  // namespace

// The three pipes are served side by side, since a child may fill one before it touches another.
Step<ProcessResult> run_process(Command command, RunOptions options) {
  command.input = command.output = command.errors = Stdio::pipe;
  const std::string program = command.program;
  Process process = co_await Process::start(std::move(command));
  try {
    auto [fed, output, errors, status] =
        co_await all(feed(process.input(), std::move(options.input)),
                     process.output().read_to_end(options.output_limit),
                     process.errors().read_to_end(options.output_limit), process.wait());
    co_return ProcessResult{status, std::move(output), std::move(errors)};
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("running \"{}\": {}", program, error.message()));
  }
}

}  // namespace gyre
