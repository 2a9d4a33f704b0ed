// The compiled side of the handle.

#include <gyre/http/jwt.hpp>

#include "app/version.hpp"
#include "http/jwt_engine.hpp"

namespace gyre {

Jwt::Jwt(const JwtOptions& options) : owned_(std::make_shared<http::JwtEngine>(options)) {
  engine_ = owned_.get();
}

std::string Jwt::sign(const reflect::Type& type, const void* claims,
                      std::optional<Duration> lifetime) const {
  return engine().sign(type, claims, lifetime.value_or(engine().options().lifetime));
}

Step<> Jwt::verify(http::JwtEngine& engine, std::string_view token, const reflect::Type& type,
                   void* claims) {
  return engine.verify(token, type, claims);
}

Jwt Jwt::inject(const Injection& injection) {
  Jwt jwt;
  jwt.engine_ = &injection.version.resource<http::JwtEngine, JwtOptions>(
      "jwt", injection.name,
      [](JwtOptions options) { return std::make_shared<http::JwtEngine>(std::move(options)); });
  return jwt;
}

}  // namespace gyre
