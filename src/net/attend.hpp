// One accepted connection's life under a user's handler.
#pragma once

#include <gyre/core/error.hpp>
#include <gyre/net/listener.hpp>

namespace gyre::net {

/// A Socket on the running Step's loop.
Socket open_accepted(Descriptor descriptor, const ListenOptions& options);

/// Waits for the handshake, and runs the handler, which outlives this Step. It logs a failure.
Step<> attend(Socket socket, const ConnectionHandler& handler);

/// Loudly only if it is not the peer's doing.
void log_connection_failure(const Error& error);

}  // namespace gyre::net
