#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <system_error>

#include <gyre/core/error.hpp>
#include <gyre/net/listen.hpp>
#include <gyre/observe/log.hpp>

namespace gyre::net {
namespace {

constexpr int stream_type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

// The kernel lowers this to net.core.somaxconn.
constexpr int longest_backlog = INT_MAX;

void set_option(const Descriptor& socket, int level, int name, int value) {
  check_system_call(setsockopt(socket.number(), level, name, &value, sizeof value), "setsockopt");
}

[[noreturn]] void fail_to_listen(const Address& address) {
  const int error_number = errno;
  const char* advice = "";
  if (error_number == EADDRINUSE) {
    advice = "; stop the program that holds the port, or choose another";
  } else if (error_number == EACCES) {
    advice = "; choose a port from 1024 up, or grant CAP_NET_BIND_SERVICE";
  } else if (error_number == EADDRNOTAVAIL || error_number == EAFNOSUPPORT) {
    advice = "; choose an address that this machine has";
  }
  const Error error = system_failure("cannot listen on " + address.to_string(), error_number);
  throw Error(Code::unavailable, error.message() + advice);
}

Descriptor bind_tcp(const Address& address, bool is_shared) {
  Descriptor socket(::socket(address.family(), stream_type, 0));
  if (!socket) {
    fail_to_listen(address);
  }
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(socket, SOL_SOCKET, SO_REUSEPORT, is_shared ? 1 : 0);
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (address.family() == AF_INET6) {
    set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  if (bind(socket.number(), address.native(), address.native_size()) < 0) {
    fail_to_listen(address);
  }
  return socket;
}

Descriptor start_listening(Descriptor socket, const Address& address) {
  if (listen(socket.number(), longest_backlog) < 0) {
    fail_to_listen(address);
  }
  return socket;
}

sockaddr_un unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    throw Error(Code::invalid_argument, fmt::format("the socket path {} is longer than {} bytes",
                                                    path, sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace

Descriptor listen_tcp(const Address& address) {
  return start_listening(bind_tcp(address, false), address);
}

std::vector<Descriptor> listen_tcp_shared(const Address& address, std::size_t count) {
  // A shared socket would silently join those of another program on the port. This one fails
  // instead, and also settles which port "0" means.
  const Address settled = Address::local_of(bind_tcp(address, false).number());
  std::vector<Descriptor> sockets;
  while (sockets.size() < count) {
    sockets.push_back(start_listening(bind_tcp(settled, true), settled));
  }
  return sockets;
}

void log_accept_failure(int error_number) {
  log::error("cannot take new connections",
             {{"error", std::generic_category().message(error_number)},
              {"advice", error_number == EMFILE ? "raise the limit on open files, ulimit -n"
                                                : "the machine is short of resources"}});
}

Descriptor listen_unix(const std::string& path) {
  const sockaddr_un address = unix_address(path);
  const std::string action = "cannot listen on " + path;
  Descriptor socket(check_system_call(::socket(AF_UNIX, stream_type, 0), action));
  struct stat existing{};
  if (lstat(path.c_str(), &existing) == 0 && S_ISSOCK(existing.st_mode)) {
    unlink(path.c_str());
  }
  check_system_call(
      bind(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address), action);
  check_system_call(listen(socket.number(), longest_backlog), action);
  return socket;
}

Descriptor connect_unix(const std::string& path) {
  const sockaddr_un address = unix_address(path);
  Descriptor socket(::socket(AF_UNIX, stream_type, 0));
  if (socket &&
      connect(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    const int error_number = errno;
    socket.reset();
    errno = error_number;
  }
  return socket;
}

}  // namespace gyre::net
