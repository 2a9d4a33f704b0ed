// Finds the client behind reverse proxies.
#pragma once

#include <span>

#include <gyre/http/request.hpp>
#include <gyre/net/address.hpp>

namespace gyre::http {

bool is_among(std::span<const net::Network> networks, const net::Address& address);

/// Each proxy appends its own peer to X-Forwarded-For, so the list is believed from its end, and
/// only as far as the first address that is not a trusted proxy's.
net::Address forwarded_client(net::Address peer, std::span<const HeaderView> headers,
                              std::span<const net::Network> proxies);

}  // namespace gyre::http
