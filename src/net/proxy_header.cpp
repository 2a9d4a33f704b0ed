// Section numbers are those of HAProxy's proxy-protocol.txt.

#include "net/proxy_header.hpp"

#include <netinet/in.h>

#include <cstring>
#include <vector>

#include <gyre/core/error.hpp>

namespace gyre::net {
namespace {

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature("\r\n\r\n\0\r\nQUIT\n", 12);

[[noreturn]] void refuse() {
  throw Error(Code::invalid_argument,
              "a connection from an address in proxy_from does not start with a PROXY header");
}

bool could_start_with(std::string_view input, std::string_view signature) {
  return signature.starts_with(input.substr(0, signature.size()));
}

std::vector<std::string_view> split_words(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 1)) {
    end = line.find(' ');
    words.push_back(line.substr(0, end));
  }
  return words;
}

std::optional<Address> read_address(std::string_view host, std::string_view port, bool is_v6) {
  const auto parts = HostAndPort::parse(port);
  if (!parts || !parts->host.empty() || host.contains(':') != is_v6) {
    return std::nullopt;
  }
  return Address::from_ip(host, parts->port);
}

}  // namespace

void ProxyHeader::decode(std::string_view& input, Buffer& plain, Buffer& /*wire*/) {
  if (!is_established_ && !input.empty()) {
    const std::size_t size = input.front() == 'P' ? read_text(input) : read_binary(input);
    input.remove_prefix(size);
    is_established_ = size > 0;
  }
  if (is_established_) {
    plain.append(std::exchange(input, {}));
  }
}

void ProxyHeader::encode(Buffer& plain, Buffer& wire) {
  if (wire.empty()) {
    wire = std::move(plain);
  } else {
    wire.append(plain.view());
    plain.clear();
  }
}

// 2.1.
std::size_t ProxyHeader::read_text(std::string_view input) {
  constexpr std::size_t longest = 107;
  const std::size_t end = input.substr(0, longest).find("\r\n");
  if (!could_start_with(input, text_signature) ||
      (end == std::string_view::npos && input.size() >= longest)) {
    refuse();
  }
  if (end == std::string_view::npos) {
    return 0;
  }
  const std::vector<std::string_view> words = split_words(input.substr(0, end));
  if (words[1] != "UNKNOWN") {
    const bool is_v6 = words[1] == "TCP6";
    if (words.size() != 6 || (!is_v6 && words[1] != "TCP4")) {
      refuse();
    }
    source_ = read_address(words[2], words[4], is_v6);
    if (!source_ || !read_address(words[3], words[5], is_v6)) {
      refuse();
    }
  }
  return end + 2;
}

// 2.2. What follows the addresses is skipped.
std::size_t ProxyHeader::read_binary(std::string_view input) {
  constexpr std::size_t fixed_size = 16;
  if (!could_start_with(input, binary_signature)) {
    refuse();
  }
  if (input.size() < fixed_size) {
    return 0;
  }
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(input[index]); };
  const bool is_proxied = byte(12) == 0x21;
  const unsigned family = is_proxied ? byte(13) >> 4 : 0;
  const std::size_t size = (byte(14) << 8) | byte(15);
  const std::size_t ip_size = family == 1 ? sizeof(in_addr) : sizeof(in6_addr);
  const bool has_ip = family == 1 || family == 2;
  if ((!is_proxied && byte(12) != 0x20) || family > 3 || (has_ip && size < (2 * ip_size) + 4)) {
    refuse();
  }
  if (input.size() < fixed_size + size) {
    return 0;
  }
  const char* ip = input.data() + fixed_size;
  if (family == 1) {
    sockaddr_in native{.sin_family = AF_INET};
    std::memcpy(&native.sin_addr, ip, ip_size);
    std::memcpy(&native.sin_port, ip + (2 * ip_size), 2);
    source_.emplace(reinterpret_cast<const sockaddr*>(&native), sizeof native);
  } else if (family == 2) {
    sockaddr_in6 native{.sin6_family = AF_INET6};
    std::memcpy(&native.sin6_addr, ip, ip_size);
    std::memcpy(&native.sin6_port, ip + (2 * ip_size), 2);
    source_.emplace(reinterpret_cast<const sockaddr*>(&native), sizeof native);
  }
  return fixed_size + size;
}

}  // namespace gyre::net
