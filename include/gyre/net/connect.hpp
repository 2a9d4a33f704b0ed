// Opens connections.
#pragma once

#include <optional>
#include <string>

#include <gyre/net/socket.hpp>
#include <gyre/net/tls.hpp>

namespace gyre::net {

struct ConnectOptions {
  /// For the look-up, every attempt and the handshake together.
  Duration timeout = std::chrono::seconds(10);
  std::optional<TlsClient> tls = {};
  /// The name that the certificate has to bear, if it is not the target's host.
  std::optional<std::string> server_name = {};
};

/// `target` is "host:port", "[::1]:port" or "unix:/path". Each of the host's addresses is tried in
/// turn. Throws `unavailable`, with the reason for each. Cancellation abandons the attempt.
Step<Socket> connect(std::string target, ConnectOptions options = {});

}  // namespace gyre::net
