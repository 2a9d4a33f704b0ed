// Preloaded, it fails ring set-up in worker 1 alone, as a low limit on locked memory can.
// Root is exempt from that limit, and kernels count against it differently.

#include <dlfcn.h>

#include <cerrno>
#include <fstream>
#include <string>

extern "C" int io_uring_queue_init_params(unsigned entries, void* ring, void* parameters) {
  std::string command;
  std::getline(std::ifstream("/proc/self/cmdline"), command);
  if (command.ends_with(std::string("worker\0"
                                    "1\0",
                                    9))) {
    return -ENOMEM;
  }
  auto* real = reinterpret_cast<decltype(&io_uring_queue_init_params)>(
      dlsym(RTLD_NEXT, "io_uring_queue_init_params"));
  return real(entries, ring, parameters);
}
