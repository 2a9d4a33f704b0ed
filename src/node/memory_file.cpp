#include "node/memory_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <gyre/core/error.hpp>

namespace gyre::node {

Descriptor write_memory_file(std::string_view text) {
  const std::string_view action = "cannot keep data for a worker";
  Descriptor file(check_system_call(memfd_create("gyre", MFD_CLOEXEC), action));
  while (!text.empty()) {
    text.remove_prefix(check_system_call(
        static_cast<int>(::write(file.number(), text.data(), text.size())), action));
  }
  return file;
}

// By position, since every holder of the descriptor shares its offset.
std::string read_memory_file(const Descriptor& file) {
  struct stat status{};
  check_system_call(fstat(file.number(), &status), "cannot read data from the master");
  std::string text(status.st_size, '\0');
  if (pread(file.number(), text.data(), text.size(), 0) != status.st_size) {
    throw system_failure("cannot read data from the master", errno);
  }
  return text;
}

}  // namespace gyre::node
