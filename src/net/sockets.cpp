#include "net/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <system_error>
#include <thread>

#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>

namespace gyre::net {
namespace {

// The kernel lowers these to net.core.somaxconn and net.core.rmem_max.
constexpr int longest_backlog = INT_MAX;
constexpr int datagram_buffer_size = 4 << 20;
constexpr Duration pause_between_binds{20};

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.number(), level, name, &value, sizeof value);
}

Descriptor open_socket(const Address& address, Delivery delivery) {
  const int type = delivery == Delivery::stream ? SOCK_STREAM : SOCK_DGRAM;
  Descriptor socket(::socket(address.family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket && delivery == Delivery::stream && !address.is_unix()) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  }
  return socket;
}

[[noreturn]] void fail_to_listen(const Address& address) {
  const int error_number = errno;
  const char* advice = "";
  if (address.is_unix()) {
    advice = "; choose a free path in a folder that this user can write to";
  } else if (error_number == EADDRINUSE) {
    advice = "; stop the program that holds the port, or choose another";
  } else if (error_number == EACCES) {
    advice = "; choose a port from 1024 up, or grant CAP_NET_BIND_SERVICE";
  } else if (error_number == EADDRNOTAVAIL || error_number == EAFNOSUPPORT) {
    advice = "; choose an address that this machine has";
  }
  const Error error = system_failure("cannot listen on " + address.to_string(), error_number);
  throw Error(Code::unavailable, error.message() + advice);
}

void remove_if_stale(const Address& address, Delivery delivery) {
  struct stat file{};
  const Descriptor probe = open_socket(address, delivery);
  if (probe.number() >= 0 && lstat(address.host().c_str(), &file) == 0 && S_ISSOCK(file.st_mode) &&
      connect(probe.number(), address.native(), address.native_size()) < 0 &&
      errno == ECONNREFUSED) {
    unlink(address.host().c_str());
  }
}

Descriptor bind_socket(const Address& address, Delivery delivery, bool is_shared,
                       Duration patience) {
  Descriptor socket = open_socket(address, delivery);
  if (!socket) {
    fail_to_listen(address);
  }
  if (!address.is_unix() && delivery == Delivery::stream) {
    // For UDP, this would let another program take the same port.
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  }
  if (delivery == Delivery::datagrams) {
    set_option(socket, SOL_SOCKET, SO_RCVBUF, datagram_buffer_size);
  }
  if (is_shared) {
    set_option(socket, SOL_SOCKET, SO_REUSEPORT, 1);
  }
  if (address.family() == AF_INET6) {
    set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  for (;; patience -= pause_between_binds) {
    if (address.is_unix()) {
      remove_if_stale(address, delivery);
    }
    if (bind(socket.number(), address.native(), address.native_size()) == 0) {
      return socket;
    }
    if (errno != EADDRINUSE || patience <= Duration::zero()) {
      fail_to_listen(address);
    }
    std::this_thread::sleep_for(pause_between_binds);
  }
}

Descriptor open(const Address& address, Delivery delivery, bool is_shared, Duration patience = {}) {
  Descriptor socket = bind_socket(address, delivery, is_shared, patience);
  if (delivery == Delivery::stream && listen(socket.number(), longest_backlog) < 0) {
    fail_to_listen(address);
  }
  return socket;
}

}  // namespace

Descriptor open_listener(const Address& address, Delivery delivery, Duration patience) {
  return open(address, delivery, false, patience);
}

Descriptor open_shared_listener(const Address& address, Delivery delivery, Duration patience) {
  // A shared socket would silently join those of another program on the port. This one fails
  // instead, and also settles which port "0" means.
  const Address settled =
      Address::local_of(bind_socket(address, delivery, false, patience).number());
  return open(settled, delivery, true);
}

Descriptor join_shared_listeners(const Address& address, Delivery delivery) {
  return open(address, delivery, true);
}

Descriptor start_connecting(const Address& address) {
  Descriptor socket = open_socket(address, Delivery::stream);
  if (socket && connect(socket.number(), address.native(), address.native_size()) < 0 &&
      errno != EINPROGRESS) {
    const int error_number = errno;
    socket.reset();
    errno = error_number;
  }
  return socket;
}

// tcp(7): with keepalive on, TCP_USER_TIMEOUT decides when the probes have failed.
void limit_silence(int socket, Duration limit) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value);
  };
  const auto milliseconds = static_cast<int>(limit.count());
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, std::max(1, milliseconds / 2000));
  set(IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, milliseconds);
}

void log_accept_failure(int error_number) {
  log::error("cannot take new connections",
             {{"error", std::generic_category().message(error_number)},
              {"advice", error_number == EMFILE ? "raise the limit on open files, ulimit -n"
                                                : "the machine is short of resources"}});
}

}  // namespace gyre::net
