// Looks up host names without blocking, by /etc/hosts and the name servers of /etc/resolv.conf.
// Each loop keeps answers for as long as their TTL says, and an hour at most.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gyre/core/step.hpp>
#include <gyre/net/address.hpp>

namespace gyre {
class Loop;
}

namespace gyre::net {

/// The host's IPv4 and IPv6 addresses, best first, with that port. Callers that ask at the same
/// time share one look-up, which goes on if one is cancelled. Throws `unavailable`.
Step<std::vector<Address>> resolve(std::string host, std::uint16_t port = 0);

/// Replaces this loop's name servers, and forgets its answers. Call it while no look-up is running.
void set_name_servers(Loop& loop, const std::vector<Address>& servers);

}  // namespace gyre::net
