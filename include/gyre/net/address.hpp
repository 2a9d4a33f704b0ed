// Where a socket is: an IPv4 or IPv6 address and a port.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

struct sockaddr;

namespace gyre::net {

class Address {
 public:
  /// 127.0.0.1:8080.
  Address() : Address(parse("8080")) {}

  /// Reads "192.0.2.1:80", "[::1]:80", "localhost:80", or "80", which is on loopback.
  /// Throws `invalid_argument`.
  static Address parse(std::string_view text);

  /// This end of a socket, and the other. Both throw if the socket has none.
  static Address local_of(int socket);
  static Address peer_of(int socket);

  std::string host() const;
  std::uint16_t port() const;
  std::string to_string() const;

  const sockaddr* native() const { return reinterpret_cast<const sockaddr*>(storage_.data()); }
  unsigned native_size() const { return size_; }
  int family() const;

  std::string save() const { return to_string(); }
  static Address load(const std::string& text) { return parse(text); }

 private:
  Address(const void* native, unsigned size);

  alignas(4) std::array<char, 28> storage_{};
  unsigned size_ = 0;
};

}  // namespace gyre::net
