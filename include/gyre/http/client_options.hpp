// The table [http_client.NAME] of gyre.toml. docs/http-client.md describes each setting.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <gyre/core/time.hpp>
#include <gyre/net/call_policy.hpp>
#include <gyre/net/tls.hpp>
#include <gyre/reflect/secret.hpp>

namespace gyre::http {

/// `auto_` speaks HTTP/2 where TLS agrees on it. `http2` needs no agreement without TLS.
enum class ClientProtocol { auto_, http1, http2 };

struct ClientOptions {
  /// What targets are added to. Without it, each target is a whole URL.
  std::optional<Secret> url = {};
  /// Sent as "Authorization: Bearer". It needs `url`.
  std::optional<Secret> token = {};
  std::map<std::string, Secret> headers = {};

  Duration connect_timeout = std::chrono::seconds(10);
  /// For how long the server may be silent while it is waited for.
  Duration timeout = std::chrono::seconds(30);
  /// Of a reply that is read whole, after inflation.
  ByteSize max_body{std::uint64_t{16} << 20};
  /// With 0, a redirect is returned like any other reply.
  unsigned max_redirects = 10;
  /// Whether to ask for gzip or zstd, and inflate them.
  bool compression = true;

  ClientProtocol protocol = ClientProtocol::auto_;
  /// Of HTTP/1.1 connections, for each origin, in each worker.
  unsigned pool_size = 128;
  /// Below the five seconds after which many servers close an unused connection.
  Duration max_idle = std::chrono::seconds(4);

  net::TlsClientOptions tls = {};
  /// The name that the certificate of `url` has to bear, if it is not its host.
  std::optional<std::string> server_name = {};
  /// For calls to `url`. Without it, there are no retries, and no endpoint is ejected.
  std::optional<net::CallPolicy> policy = {};
};

}  // namespace gyre::http
