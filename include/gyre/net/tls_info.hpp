// What a TLS handshake settled.
#pragma once

#include <optional>
#include <string>

namespace gyre::net {

struct TlsInfo {
  /// "TLSv1.2" or "TLSv1.3".
  std::string version;
  std::string cipher;
  /// Each is empty if there was none.
  std::string alpn;
  std::string server_name;
  /// Of the peer's certificate, if it showed one that passed the checks, such as "CN=ann,O=Shop".
  std::optional<std::string> peer_subject;
  bool is_resumed = false;
};

class Connection;

/// Nothing unless it has finished a TLS handshake.
std::optional<TlsInfo> tls_info_of(const Connection& connection);

}  // namespace gyre::net
