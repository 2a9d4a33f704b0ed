// The floor's two loops. Each serves until the process is ended.
#pragma once

#include "wire/socket.hpp"

namespace bench {

[[noreturn]] void serve_on_io_uring(const Descriptor& listener);
[[noreturn]] void serve_on_epoll(const Descriptor& listener);

}  // namespace bench
