#include "http/forwarded.hpp"

#include "http/syntax.hpp"

namespace gyre::http {
namespace {

// Some proxies add the port.
std::optional<net::Address> read_hop(std::string_view text) {
  if (std::optional<net::Address> plain = net::Address::from_ip(text, 0)) {
    return plain;
  }
  const auto parts = net::HostAndPort::parse(text);
  return parts ? net::Address::from_ip(parts->host, 0) : std::nullopt;
}

}  // namespace

bool is_among(std::span<const net::Network> networks, const net::Address& address) {
  return std::ranges::any_of(networks, [&](const auto& each) { return each.contains(address); });
}

net::Address forwarded_client(net::Address peer, std::span<const HeaderView> headers,
                              std::span<const net::Network> proxies) {
  std::vector<std::string_view> hops;
  for (auto [name, list] : headers) {
    while (!list.empty() && equals_ignoring_case(name, "x-forwarded-for")) {
      hops.push_back(trim(take_until(list, ',')));
    }
  }
  for (; !hops.empty() && is_among(proxies, peer); hops.pop_back()) {
    const std::optional<net::Address> hop = read_hop(hops.back());
    if (!hop) {
      break;
    }
    peer = *hop;
  }
  return peer;
}

}  // namespace gyre::http
