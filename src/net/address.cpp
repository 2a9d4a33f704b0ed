#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>

#include <charconv>
#include <cstring>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/error.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

Address::Address(const void* native, unsigned size)
    : size_(std::min<unsigned>(size, sizeof storage_)) {
  static_assert(sizeof storage_ == sizeof(sockaddr_in6));
  std::memcpy(storage_.data(), native, size_);
}

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  const std::string_view digits = has_host ? text.substr(colon + 1) : text;
  std::string host(has_host ? text.substr(0, colon) : "localhost");
  if (host == "localhost") {
    host = "127.0.0.1";
  }

  std::uint16_t port = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), port);
  if (problem == std::errc{} && end == digits.end()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
      return {&v4, sizeof v4};
    }
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    if (host.starts_with('[') && host.ends_with(']') &&
        inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6.sin6_addr) == 1) {
      return {&v6, sizeof v6};
    }
  }
  throw Error(Code::invalid_argument,
              R"(expected an IP address and a port up to 65535, such as "127.0.0.1:8080" for )"
              R"(this machine alone, or "0.0.0.0:8080" or "[::]:8080" for every interface)");
}

Address Address::local_of(int socket) {
  sockaddr_in6 native{};
  socklen_t size = sizeof native;
  check_system_call(getsockname(socket, reinterpret_cast<sockaddr*>(&native), &size),
                    "cannot read a socket's address");
  return {&native, size};
}

Address Address::peer_of(int socket) {
  sockaddr_in6 native{};
  socklen_t size = sizeof native;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&native), &size) < 0) {
    throw Error(Code::cancelled, "the peer has gone");
  }
  // An IPv4 client of a dual-stack listener.
  if (native.sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&native.sin6_addr)) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = native.sin6_port};
    std::memcpy(&v4.sin_addr, &native.sin6_addr.s6_addr[12], sizeof v4.sin_addr);
    return {&v4, sizeof v4};
  }
  return {&native, size};
}

int Address::family() const {
  return native()->sa_family;
}

std::uint16_t Address::port() const {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  return ntohs(reinterpret_cast<const sockaddr_in*>(native())->sin_port);
}

std::string Address::host() const {
  const std::size_t offset =
      family() == AF_INET ? offsetof(sockaddr_in, sin_addr) : offsetof(sockaddr_in6, sin6_addr);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family(), storage_.data() + offset, text.data(), text.size());
  return text.data();
}

std::string Address::to_string() const {
  return family() == AF_INET ? fmt::format("{}:{}", host(), port())
                             : fmt::format("[{}]:{}", host(), port());
}

}  // namespace gyre::net
