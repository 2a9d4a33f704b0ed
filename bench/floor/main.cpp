// The floor: what the kernel charges for a request and its reply, when the server does nothing.
#include <cstdio>
#include <string_view>

#include "floor/loops.hpp"

int main(int argument_count, char** arguments) {
  const std::string_view io = argument_count == 3 ? arguments[1] : "";
  if (io != "io_uring" && io != "epoll") {
    std::fputs("Usage: floor io_uring|epoll 127.0.0.1:PORT\n", stderr);
    return 2;
  }
  try {
    const bench::LoopbackAddress address(arguments[2]);
    const bench::Descriptor listener = bench::listen_on(address, bench::open_tcp_socket());
    if (io == "epoll") {
      bench::serve_on_epoll(listener);
    }
    bench::serve_on_io_uring(listener);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "floor: %s\n", error.what());
    return 1;
  }
}
