// For tests that hold thousands of connections.
#pragma once

#include <sys/resource.h>

namespace gyre::testing {

/// Lets this process, and those that it starts later, open as many files as the hard limit allows.
inline void raise_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace gyre::testing
