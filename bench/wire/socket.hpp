// Sockets for the load generator and the benchmark's own servers, which stay on this machine.
#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace bench {

/// Passes on the result of a system call, or throws its `errno`.
template <typename Result>
Result checked(Result result, const char* action) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), action);
  }
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) {
      close(number_);
    }
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_ = -1;
};

template <typename Value>
void set_option(const Descriptor& socket, int level, int name, const Value& value) {
  checked(setsockopt(socket.number(), level, name, &value, sizeof value), "setsockopt");
}

inline void raise_file_limit() {
  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
  limit.rlim_cur = limit.rlim_max;
  checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

/// Without Nagle's delay. A listener hands that on to its connections.
inline Descriptor open_tcp_socket(int flags = SOCK_NONBLOCK) {
  Descriptor result(checked(socket(AF_INET, SOCK_STREAM | flags, 0), "socket"));
  set_option(result, IPPROTO_TCP, TCP_NODELAY, 1);
  return result;
}

/// An address in 127.0.0.0/8. No other can be made.
class LoopbackAddress {
 public:
  explicit LoopbackAddress(const std::string& text) {
    const std::size_t colon = text.find(':');
    const char* end = text.data() + text.size();
    std::uint16_t port = 0;
    if (colon == std::string::npos ||
        std::from_chars(text.data() + colon + 1, end, port).ptr != end ||
        inet_pton(AF_INET, text.substr(0, colon).c_str(), &address_.sin_addr) != 1 ||
        ntohl(address_.sin_addr.s_addr) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET) {
      throw std::invalid_argument('"' + text + "\" is not a loopback address; use 127.0.0.1:PORT");
    }
    address_.sin_family = AF_INET;
    address_.sin_port = htons(port);
  }

  const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return sizeof address_; }

 private:
  sockaddr_in address_{};
};

inline Descriptor listen_on(const LoopbackAddress& address, Descriptor socket) {
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  checked(bind(socket.number(), address.data(), address.size()), "bind");
  checked(listen(socket.number(), SOMAXCONN), "listen");
  return socket;
}

}  // namespace bench
