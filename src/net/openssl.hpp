// What the TLS server and client share: ownership of OpenSSL's objects, its errors, and PEM files.
#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <vector>

#include <gyre/core/error.hpp>
#include <gyre/reflect/units.hpp>

namespace gyre::net::openssl {

struct Free {
  void operator()(SSL* object) const { SSL_free(object); }
  void operator()(SSL_CTX* object) const { SSL_CTX_free(object); }
  void operator()(SSL_SESSION* object) const { SSL_SESSION_free(object); }
  void operator()(BIO* object) const { BIO_free(object); }
  void operator()(X509* object) const { X509_free(object); }
  void operator()(EVP_PKEY* object) const { EVP_PKEY_free(object); }
  void operator()(STACK_OF(X509) * object) const { sk_X509_pop_free(object, X509_free); }
};

template <class Type>
using Owned = std::unique_ptr<Type, Free>;

/// The reason for the latest failure. It empties this thread's queue of errors.
std::string take_reason();

/// A context with Gyre's versions, ciphers and modes.
Owned<SSL_CTX> make_context(const SSL_METHOD* method);

std::string read_pem_file(const Path& path);

/// `text` outlives the result.
Owned<BIO> open_text(std::string_view text);

/// For reading PEM. Without this, OpenSSL would ask on the terminal.
int no_password(char* buffer, int size, int is_writing, void* data);

/// At least one. `path` is for the message.
Owned<STACK_OF(X509)> parse_certificates(std::string_view pem, const Path& path);

/// Makes the certificates the only authorities of the context.
void trust(SSL_CTX* context, const STACK_OF(X509) * authorities);

struct Identity {
  /// Throws unless the key is the certificate's, and both are strong enough for `context`.
  Identity(SSL_CTX* context, std::string_view cert_pem, const Path& cert_path,
           std::string_view key_pem, const Path& key_path);

  bool apply_to(SSL* connection) const;

  Owned<STACK_OF(X509)> chain;
  Owned<X509> leaf;
  Owned<EVP_PKEY> key;
};

/// Each name behind its length, as ALPN sends them.
std::string encode_protocols(const std::vector<std::string>& names);

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace gyre::net::openssl
