// Where a socket is: an IPv4 or IPv6 address and a port, or the path of a Unix socket.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

struct sockaddr;  // NOLINT(readability-identifier-naming): the C library names it

namespace gyre::net {

class Address {
 public:
  /// 127.0.0.1:8080.
  Address() : Address(parse("8080")) {}
  Address(const sockaddr* native, unsigned size);

  /// Reads "192.0.2.1:80", "[::1]:80", "localhost:80", "80", which is on loopback, or
  /// "unix:/run/app.sock". Throws `invalid_argument`.
  static Address parse(std::string_view text);

  /// Nothing unless `host` is an IP address, with no brackets.
  static std::optional<Address> from_ip(std::string_view host, std::uint16_t port);

  /// This end of a socket, and the other. Both throw if the socket has none.
  static Address local_of(int socket);
  static Address peer_of(int socket);

  bool is_unix() const;
  /// The IP address, or the path.
  std::string host() const;
  std::uint16_t port() const;
  Address with_port(std::uint16_t port) const;
  std::string to_string() const;

  /// The 4 or 16 bytes of an IP address, valid as long as this object; none for a Unix socket.
  std::string_view ip_bytes() const;

  const sockaddr* native() const { return reinterpret_cast<const sockaddr*>(storage_.data()); }
  unsigned native_size() const { return size_; }
  int family() const;

  bool operator==(const Address& other) const = default;

  std::string save() const { return to_string(); }
  static Address load(const std::string& text) { return parse(text); }

 private:
  alignas(4) std::array<char, 112> storage_{};
  unsigned size_ = 0;
};

/// A range of addresses: "10.0.0.0/8", "fd00::/8", one address alone, or "unix" for any Unix
/// socket.
class Network {
 public:
  static Network parse(std::string_view text);

  bool contains(const Address& address) const;

  std::string save() const { return text_; }
  static Network load(const std::string& text) { return parse(text); }

 private:
  std::string text_;
  std::string ip_bytes_;
  unsigned prefix_bits_ = 0;
};

/// "example.com:80" or "[::1]:80", taken apart. The host is empty if there is none.
struct HostAndPort {
  std::string_view host;
  std::uint16_t port;

  static std::optional<HostAndPort> parse(std::string_view text);
};

}  // namespace gyre::net
