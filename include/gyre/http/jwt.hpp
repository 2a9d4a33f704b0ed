// Signs and verifies JSON Web Tokens (RFC 7519). A token's claims are a plain struct.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gyre/app/handle.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>

namespace gyre {
namespace http {
class JwtEngine;
}

struct JwtOptions;

/// As a handle, it is set up by the table [jwt.NAME].
class Jwt {
 public:
  Jwt() = default;
  /// For a program with its own `main`. One copy has to outlive its Steps. Throws if the options
  /// are at fault.
  explicit Jwt(const JwtOptions& options);

  /// Adds iat, exp, iss and aud from the settings, unless the struct has a field of that name.
  template <class Claims>
  std::string sign(const Claims& claims, std::optional<Duration> lifetime = {}) const {
    static_assert(reflect::type_of<Claims>().kind == reflect::Kind::record,
                  "Put a token's claims in a plain struct.");
    return sign(reflect::type_of<Claims>(), &claims, lifetime);
  }

  /// Throws `unauthenticated`, with the reason. It waits only for the keys of a `jwks_url`, and
  /// throws `unavailable` if they cannot be had.
  template <class Claims>
  Step<Claims> verify(std::string token) const {
    return verify_by<Claims>(engine(), std::move(token));
  }

  using IsHandle = void;
  static Jwt inject(const Injection& injection);

  /// For the framework.
  http::JwtEngine& engine() const { return detail::injected(engine_, "Jwt"); }

 private:
  template <class Claims>
  static Step<Claims> verify_by(http::JwtEngine& engine, std::string token) {
    Claims claims{};
    co_await verify(engine, token, reflect::type_of<Claims>(), &claims);
    co_return claims;
  }

  std::string sign(const reflect::Type& type, const void* claims,
                   std::optional<Duration> lifetime) const;
  static Step<> verify(http::JwtEngine& engine, std::string_view token, const reflect::Type& type,
                       void* claims);

  http::JwtEngine* engine_ = nullptr;
  std::shared_ptr<http::JwtEngine> owned_;
};

}  // namespace gyre
