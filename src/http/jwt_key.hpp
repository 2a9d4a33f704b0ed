// A key for tokens' signatures (RFC 7518 3). Its kind fixes its algorithm, so that no token can
// have a public key taken for a secret.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/openssl.hpp"

namespace gyre::http {

/// One key of a key set (RFC 7517).
struct Jwk {
  std::optional<std::string> kty, kid, use, alg, n, e, crv, x, y;
  std::optional<std::vector<std::string>> key_ops;
};

class JwtKey {
 public:
  /// Both throw unless the key is strong enough, and of a supported kind.
  static JwtKey from_secret(const std::string& secret);
  /// A private key, a public key or a certificate.
  static JwtKey from_pem(const std::string& pem);
  /// Nothing unless it is a supported public key that is meant for signatures.
  static std::optional<JwtKey> from_jwk(const Jwk& jwk);

  /// "HS256", "RS256" or "ES256".
  std::string_view algorithm() const { return algorithm_; }
  bool can_sign() const { return can_sign_; }

  std::string sign(std::string_view text) const;
  bool verify(std::string_view text, std::string_view signature) const;

  std::optional<std::string> id;

 private:
  static std::optional<JwtKey> from_pair(net::openssl::Owned<EVP_PKEY> pair, bool can_sign);

  std::string_view algorithm_;
  bool can_sign_ = false;
  /// One of these is set.
  std::string secret_;
  net::openssl::Owned<EVP_PKEY> pair_;
};

}  // namespace gyre::http
