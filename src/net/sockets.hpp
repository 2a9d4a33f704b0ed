// Opens sockets, non-blocking and closed on exec. A failure to listen is one line, with advice.
#pragma once

#include <gyre/core/descriptor.hpp>
#include <gyre/core/time.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

enum class Delivery { stream, datagrams };

/// For a master that is starting. The kernel takes a killed process's io_uring apart after that has
/// ended, and until then its sockets hold their ports.
inline constexpr Duration patience_at_start = std::chrono::seconds(2);

/// Accepted TCP sockets inherit TCP_NODELAY. "[::]" takes IPv4 clients too. A Unix socket's file is
/// replaced if nothing listens on it any more. An address in use blocks the thread for up to
/// `patience`.
Descriptor open_listener(const Address& address, Delivery delivery = Delivery::stream,
                         Duration patience = {});

/// The first of several sockets on one port, among which the kernel shares connections or senders.
Descriptor open_shared_listener(const Address& address, Delivery delivery = Delivery::stream,
                                Duration patience = {});
/// Another, at the address that the first one took.
Descriptor join_shared_listeners(const Address& address, Delivery delivery = Delivery::stream);

/// Empty, with errno set, if it fails at once. A Unix socket is otherwise connected already; a TCP
/// socket becomes writable when it has connected or failed.
Descriptor start_connecting(const Address& address);

/// Has a TCP socket fail with ETIMEDOUT once its peer has acknowledged nothing for that long, even
/// while it is idle or connecting.
void limit_silence(int socket, Duration limit);

/// An Acceptor's `on_failure`, which logs the cause and the cure.
void log_accept_failure(int error_number);

}  // namespace gyre::net
