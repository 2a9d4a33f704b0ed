// The table [jwt.NAME] of gyre.toml. docs/jwt.md describes each setting.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/core/time.hpp>
#include <gyre/reflect/secret.hpp>
#include <gyre/reflect/units.hpp>

namespace gyre {

struct JwtOptions {
  /// One of these three is set. `key` is the text of a PEM file.
  std::optional<Secret> secret = {};
  std::optional<Secret> key = {};
  std::optional<std::string> jwks_url = {};
  /// These only verify.
  std::vector<Secret> other_secrets = {};
  std::vector<Secret> other_keys = {};
  std::optional<std::string> key_id = {};

  std::optional<std::string> issuer = {};
  /// "*" accepts any.
  std::optional<std::string> audience = {};
  Duration lifetime = std::chrono::hours(1);
  Duration leeway = std::chrono::seconds(30);
  bool require_expiry = true;

  std::optional<Path> jwks_ca = {};
  Duration jwks_max_age = std::chrono::minutes(10);
  Duration jwks_min_interval = std::chrono::seconds(10);

  /// Where the guard looks, if a request has no Bearer token.
  std::optional<std::string> cookie = {};
  std::optional<std::string> query_parameter = {};
};

}  // namespace gyre
