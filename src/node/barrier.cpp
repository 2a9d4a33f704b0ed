#include "node/barrier.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace gyre::node {

Barrier Barrier::create() {
  std::array<int, 2> ends{};
  check_system_call(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "cannot make a pipe");
  return {.ticket = Descriptor(ends[1]), .signal = Descriptor(ends[0])};
}

bool Barrier::have_all_arrived() const {
  char byte = 0;
  return ::read(signal.number(), &byte, 1) == 0;
}

}  // namespace gyre::node
