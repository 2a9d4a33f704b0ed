#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <charconv>
#include <cstring>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/error.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {
namespace {

constexpr std::string_view unix_prefix = "unix:";
constexpr std::size_t port_offset = offsetof(sockaddr_in, sin_port);
static_assert(port_offset == offsetof(sockaddr_in6, sin6_port));

template <class Native>
Address from_native(const Native& native, std::size_t size = sizeof(Native)) {
  return {reinterpret_cast<const sockaddr*>(&native), static_cast<unsigned>(size)};
}

template <class Number>
std::optional<Number> read_number(std::string_view digits) {
  Number number = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number);
  return problem == std::errc{} && end == digits.end() ? std::optional(number) : std::nullopt;
}

Address parse_unix(std::string_view path) {
  sockaddr_un native{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof native.sun_path || path.contains('\0')) {
    throw Error(Code::invalid_argument,
                fmt::format("a Unix socket's path has 1 to {} bytes", sizeof native.sun_path - 1));
  }
  path.copy(native.sun_path, path.size());
  return from_native(native, offsetof(sockaddr_un, sun_path) + path.size() + 1);
}

}  // namespace

std::optional<HostAndPort> HostAndPort::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto port = read_number<std::uint16_t>(text.substr(colon + 1));
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (!port || colon == 0 || host.contains(':') != is_bracketed || host.contains('\0')) {
    return std::nullopt;
  }
  return HostAndPort{is_bracketed ? host.substr(1, host.size() - 2) : host, *port};
}

Address::Address(const sockaddr* native, unsigned size)
    : size_(std::min<unsigned>(size, sizeof(sockaddr_un))) {
  static_assert(sizeof storage_ > sizeof(sockaddr_un), "A path always ends in a zero byte.");
  std::memcpy(storage_.data(), native, size_);
  // An IPv4 client of a dual-stack socket.
  const auto* v6 = reinterpret_cast<const sockaddr_in6*>(storage_.data());
  if (family() == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr)) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = v6->sin6_port};
    std::memcpy(&v4.sin_addr, &v6->sin6_addr.s6_addr[12], sizeof v4.sin_addr);
    *this = from_native(v4);
  }
}

std::optional<Address> Address::from_ip(std::string_view host, std::uint16_t port) {
  const std::string text(host);
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  if (host.contains('\0')) {
    return std::nullopt;
  }
  if (inet_pton(AF_INET, text.c_str(), &v4.sin_addr) == 1) {
    return from_native(v4);
  }
  if (inet_pton(AF_INET6, text.c_str(), &v6.sin6_addr) == 1) {
    return from_native(v6);
  }
  return std::nullopt;
}

Address Address::parse(std::string_view text) {
  if (text.starts_with(unix_prefix)) {
    return parse_unix(text.substr(unix_prefix.size()));
  }
  if (const auto parts = HostAndPort::parse(text)) {
    const bool is_loopback = parts->host.empty() || parts->host == "localhost";
    if (const auto address = from_ip(is_loopback ? "127.0.0.1" : parts->host, parts->port)) {
      return *address;
    }
  }
  throw Error(Code::invalid_argument,
              R"(expected an IP address and a port up to 65535, such as "127.0.0.1:8080" for )"
              R"(this machine alone, or "0.0.0.0:8080" or "[::]:8080" for every interface)");
}

Address Address::local_of(int socket) {
  sockaddr_storage native{};
  socklen_t size = sizeof native;
  check_system_call(getsockname(socket, reinterpret_cast<sockaddr*>(&native), &size),
                    "cannot read a socket's address");
  return from_native(native, size);
}

Address Address::peer_of(int socket) {
  sockaddr_storage native{};
  socklen_t size = sizeof native;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&native), &size) < 0) {
    throw Error(Code::cancelled, "the peer has gone");
  }
  return from_native(native, size);
}

int Address::family() const {
  return native()->sa_family;
}

bool Address::is_unix() const {
  return family() == AF_UNIX;
}

std::uint16_t Address::port() const {
  return is_unix() ? 0 : ntohs(reinterpret_cast<const sockaddr_in*>(native())->sin_port);
}

Address Address::with_port(std::uint16_t port) const {
  Address changed = *this;
  const std::uint16_t native_port = htons(port);
  std::memcpy(changed.storage_.data() + port_offset, &native_port, is_unix() ? 0 : sizeof port);
  return changed;
}

std::string_view Address::ip_bytes() const {
  if (family() == AF_INET) {
    return {storage_.data() + offsetof(sockaddr_in, sin_addr), sizeof(in_addr)};
  }
  return {storage_.data() + offsetof(sockaddr_in6, sin6_addr), is_unix() ? 0 : sizeof(in6_addr)};
}

std::string Address::host() const {
  if (is_unix()) {
    return storage_.data() + offsetof(sockaddr_un, sun_path);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family(), ip_bytes().begin(), text.data(), text.size());
  return text.data();
}

std::string Address::to_string() const {
  if (is_unix()) {
    return fmt::format("{}{}", unix_prefix, host());
  }
  return family() == AF_INET ? fmt::format("{}:{}", host(), port())
                             : fmt::format("[{}]:{}", host(), port());
}

Network Network::parse(std::string_view text) {
  Network network;
  network.text_ = text;
  if (text == "unix") {
    return network;
  }
  const std::size_t slash = text.find('/');
  if (const auto address = Address::from_ip(text.substr(0, slash), 0)) {
    network.ip_bytes_ = address->ip_bytes();
    const auto all_bits = static_cast<unsigned>(network.ip_bytes_.size() * 8);
    const auto bits =
        slash == std::string_view::npos ? all_bits : read_number<unsigned>(text.substr(slash + 1));
    if (bits && *bits <= all_bits) {
      network.prefix_bits_ = *bits;
      return network;
    }
  }
  throw Error(Code::invalid_argument,
              R"(expected an IP address, a range such as "10.0.0.0/8", or "unix")");
}

bool Network::contains(const Address& address) const {
  const std::string_view bytes = address.ip_bytes();
  const std::size_t whole = prefix_bits_ / 8;
  const unsigned rest = prefix_bits_ % 8;
  return !text_.empty() && bytes.size() == ip_bytes_.size() &&
         bytes.starts_with(std::string_view(ip_bytes_).substr(0, whole)) &&
         (rest == 0 ||
          static_cast<unsigned char>(bytes[whole] ^ ip_bytes_[whole]) >> (8 - rest) == 0);
}

}  // namespace gyre::net
