// The table [grpc_client.NAME] of gyre.toml. docs/grpc-client.md describes each setting.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <gyre/net/call_policy.hpp>
#include <gyre/net/tls.hpp>
#include <gyre/reflect/secret.hpp>

namespace gyre::grpc {

struct ClientOptions {
  /// "http://host:port", or "https://host:port" for TLS.
  std::string url;
  /// Sent as "authorization: Bearer".
  std::optional<Secret> token = {};
  std::map<std::string, Secret> metadata = {};
  Duration connect_timeout = std::chrono::seconds(10);
  /// The longest that a unary call may take, with all of its attempts.
  Duration timeout = std::chrono::seconds(30);
  /// Of a reply, after inflation.
  ByteSize max_message{std::uint64_t{16} << 20};
  /// Whether to gzip requests.
  bool compression = false;
  /// gRPC's own servers close a quiet connection that pings more often than this.
  Duration ping_after = std::chrono::minutes(5);
  Duration ping_timeout = std::chrono::seconds(20);
  net::TlsClientOptions tls = {};
  /// The name that the certificates have to bear, if it is not the host of `url`.
  std::optional<std::string> server_name = {};
  net::CallPolicy policy = {};
};

}  // namespace gyre::grpc
