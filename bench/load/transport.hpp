// A client's non-blocking socket, in the clear or under TLS.
#pragma once

#include <openssl/ssl.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "wire/socket.hpp"

namespace bench {

struct TlsDeleter {
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(SSL* session) const { SSL_free(session); }
};

using TlsContext = std::unique_ptr<SSL_CTX, TlsDeleter>;

/// Offers one version, cipher and group, and never resumes, so every server does the same work.
TlsContext make_tls_context();

struct Route {
  LoopbackAddress server;
  std::optional<LoopbackAddress> source;
  TlsContext tls;  ///< Null for none.
};

class Transport {
 public:
  /// Starts to connect.
  explicit Transport(const Route& route);

  /// How many bytes were taken. The rest must be offered again unchanged.
  std::size_t write(std::string_view bytes);

  /// Nothing if the socket would block; empty at its end.
  std::optional<std::string_view> read(std::span<char> scratch);

 private:
  /// Of a TLS call that moved no bytes: whether it has to wait, or the server has closed.
  bool must_wait(const char* action) const;

  Descriptor socket_ = open_tcp_socket();
  std::unique_ptr<SSL, TlsDeleter> tls_;
};

}  // namespace bench
