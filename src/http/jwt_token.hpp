// A token's compact form (RFC 7515 7.1), and the claims that RFC 7519 4.1 registers.
#pragma once

#include <gyre/http/jwt_options.hpp>
#include <gyre/reflect/descriptor.hpp>

#include "http/jwt_key.hpp"

namespace gyre::http {

/// Throws `unauthenticated`: "the token <problem>".
[[noreturn]] void refuse_token(std::string_view problem);

/// Nothing in it is to be trusted until its signature has been checked.
struct JwtToken {
  /// Throws if it is malformed. `text` outlives it.
  explicit JwtToken(std::string_view text);

  /// Whether the token says that it was signed by such a key.
  bool names(const JwtKey& key) const {
    return key.algorithm() == algorithm && (!key.id || !key_id || key.id == key_id);
  }

  /// Throws unless its times, issuer and audience are in order.
  void check_claims(const JwtOptions& options) const;

  std::string algorithm;
  std::optional<std::string> key_id;
  std::string payload;
  std::string signature;
  std::string_view signed_text;
};

std::string write_token(const JwtKey& key, const JwtOptions& options, const reflect::Type& type,
                        const void* claims, Duration lifetime);

}  // namespace gyre::http
