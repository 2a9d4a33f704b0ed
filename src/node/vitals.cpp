#include "node/vitals.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "observe/metric_page.hpp"

namespace gyre::node {
namespace {

constexpr std::size_t file_size = Vitals::metrics_offset + metrics::page_size;

}  // namespace

// Sealed, since reading beyond the end of a mapped file would kill the master.
Descriptor Vitals::create_file() {
  const std::string_view action = "cannot make room for a worker's metrics";
  Descriptor file(
      check_system_call(memfd_create("gyre-vitals", MFD_CLOEXEC | MFD_ALLOW_SEALING), action));
  check_system_call(ftruncate(file.number(), file_size), action);
  check_system_call(fcntl(file.number(), F_ADD_SEALS, F_SEAL_SHRINK), action);
  return file;
}

Vitals::Vitals(Descriptor file)
    : file_(std::move(file)), mapping_(file_, 0, file_size, Mapping::Access::read) {}

int stall_signal() {
  return SIGRTMIN + 1;
}

}  // namespace gyre::node
