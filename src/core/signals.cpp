#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include <gyre/core/signals.hpp>

namespace gyre {
namespace {

Descriptor open_signals(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) {
    sigaddset(&set, number);
  }
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Descriptor(check_system_call(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd"));
}

}  // namespace

Signals::Signals(Loop& loop, std::initializer_list<int> numbers, std::function<void(int)> handler)
    : handler_(std::move(handler)),
      watch_(loop, open_signals(numbers), [this](Readiness) { read_signals(); }) {
  watch_.expect(Readiness::readable);
}

void Signals::read_signals() {
  signalfd_siginfo signal{};
  while (::read(watch_.descriptor(), &signal, sizeof signal) == sizeof signal) {
    handler_(static_cast<int>(signal.ssi_signo));
  }
  watch_.expect(Readiness::readable);
}

}  // namespace gyre
