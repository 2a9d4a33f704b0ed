// TLS 1.2 and 1.3 as a Filter, with forward-secret AEAD ciphers only. The files are PEM. A
// TlsServer or TlsClient is cheap to copy, and its copies, on any thread, share one state.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gyre/core/filter.hpp>
#include <gyre/reflect/units.hpp>

namespace gyre::net {

struct KeyPair {
  /// The certificate, followed by any intermediates.
  Path cert;
  Path key;
};

struct TlsServerOptions {
  Path cert;
  Path key;
  /// A client gets the first pair whose certificate has the name that it asks for (SNI), or else
  /// the pair above.
  std::vector<KeyPair> more = {};
  /// Clients have to show a certificate that one of these authorities has signed.
  std::optional<Path> client_ca = {};
  /// Lets in a client that shows none. One that shows a bad one is still refused.
  bool client_cert_optional = false;
  /// In order of preference. A client that offers only others is refused.
  std::vector<std::string> alpn = {};
};

/// What the files of a TlsServerOptions held at one moment.
struct TlsCredentials {
  struct Pair {
    std::string cert;
    std::string key;
    bool operator==(const Pair&) const = default;
  };

  /// Throws if a file cannot be read.
  static TlsCredentials read(const TlsServerOptions& options);

  std::vector<Pair> pairs;
  std::optional<std::string> client_ca;

  bool operator==(const TlsCredentials&) const = default;
};

class TlsServer {
 public:
  /// Reads the files. Throws one line that names the one at fault.
  explicit TlsServer(const TlsServerOptions& options);

  /// Servers with the same secret resume each other's sessions.
  TlsServer(const TlsServerOptions& options, const TlsCredentials& credentials,
            std::string ticket_secret);

  /// Reads the files again, for new connections. If it throws, the old ones go on serving.
  void reload() const;
  void reload(const TlsCredentials& credentials) const;

  std::unique_ptr<Filter> filter() const;

  static std::string make_ticket_secret();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct TlsClientOptions {
  /// The authorities to trust, in place of the system's.
  std::optional<Path> ca = {};
  /// To show to a server that asks.
  std::optional<KeyPair> identity = {};
  std::vector<std::string> alpn = {};
  /// Accepts any certificate, and so any impostor.
  bool insecure_skip_verify = false;
};

/// Checks the server's chain and name, and resumes sessions. Making one reads the authorities,
/// which takes milliseconds, so keep it.
class TlsClient {
 public:
  explicit TlsClient(const TlsClientOptions& options = {});

  /// `server_name` is a host name or an IP address, which the certificate has to bear.
  std::unique_ptr<Filter> filter(const std::string& server_name) const;
  /// A copy that offers other protocols by ALPN.
  TlsClient offering(const std::vector<std::string>& alpn) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  /// As they are sent.
  std::string protocols_;
};

}  // namespace gyre::net
