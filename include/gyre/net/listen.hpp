// Opens listening sockets, non-blocking and closed on exec.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <gyre/core/descriptor.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

/// Accepted sockets inherit TCP_NODELAY. "[::]" takes IPv4 clients too. Throws, with advice.
Descriptor listen_tcp(const Address& address);

/// `count` sockets on one port, among which the kernel shares new connections.
std::vector<Descriptor> listen_tcp_shared(const Address& address, std::size_t count);

/// An Acceptor's `on_failure`, which logs the cause and the cure.
void log_accept_failure(int error_number);

/// Replaces a socket file that is already at `path`.
Descriptor listen_unix(const std::string& path);

/// Empty, with errno set, if nothing listens at `path` or its backlog is full.
Descriptor connect_unix(const std::string& path);

}  // namespace gyre::net
