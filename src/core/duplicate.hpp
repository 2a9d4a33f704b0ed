// A second descriptor for the same open file, for a second owner.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <gyre/core/descriptor.hpp>

namespace gyre {

/// The copy closes on exec, and never has the number of a standard stream.
inline Descriptor duplicate(const Descriptor& original) {
  return Descriptor(check_system_call(
      ::fcntl(original.number(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "cannot copy a descriptor"));
}

}  // namespace gyre
