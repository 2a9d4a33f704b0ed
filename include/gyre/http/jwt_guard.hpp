// A guard that lets a request through only with a valid token, and gives the Cmd its claims.
#pragma once

#include <string>
#include <utility>

#include <gyre/http/jwt.hpp>
#include <gyre/http/reply_headers.hpp>
#include <gyre/http/request.hpp>

namespace gyre {
namespace http {
namespace detail {

Step<> check_bearer(const Jwt& jwt, Request request, ReplyHeaders headers,
                    const reflect::Type& type, void* claims);

}  // namespace detail

template <class Claims>
class JwtGuard {
 public:
  explicit JwtGuard(std::string table, Jwt jwt = {})
      : table_(std::move(table)), jwt_(std::move(jwt)) {}

  Step<Claims> operator()(Request request, ReplyHeaders headers) const {
    Claims claims{};
    co_await detail::check_bearer(jwt_, request, headers, reflect::type_of<Claims>(), &claims);
    co_return claims;
  }

  static constexpr unsigned needs = needs_bearer_token;
  using IsHandle = void;
  JwtGuard inject(Injection injection) const {
    injection.name = table_;
    return JwtGuard(table_, Jwt::inject(injection));
  }

 private:
  std::string table_;
  Jwt jwt_;
};

}  // namespace http

/// The guard for the table [jwt.<name>]. The Cmd takes an `http::Guarded<Claims>`.
template <class Claims>
http::JwtGuard<Claims> jwt(std::string name) {
  return http::JwtGuard<Claims>(std::move(name));
}

}  // namespace gyre
