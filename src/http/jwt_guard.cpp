// RFC 6750 2 and 3.

#include <gyre/http/jwt_guard.hpp>

#include "http/jwt_engine.hpp"
#include "http/syntax.hpp"
#include "net/url.hpp"

namespace gyre::http {
namespace {

std::optional<std::string> find_token(Request request, const JwtOptions& options) {
  std::string_view credentials = request.header("authorization").value_or("");
  if (equals_ignoring_case(take_until(credentials, ' '), "bearer")) {
    return std::string(trim(credentials));
  }
  if (options.query_parameter) {
    auto parameters = net::Url{.query = std::string(request.query())}.parameters();
    if (auto found = parameters.extract(*options.query_parameter)) {
      return std::move(found.mapped());
    }
  }
  return options.cookie ? request.cookie(*options.cookie) : std::nullopt;
}

}  // namespace

Step<> detail::check_bearer(const Jwt& jwt, Request request, ReplyHeaders headers,
                            const reflect::Type& type, void* claims) {
  JwtEngine& engine = jwt.engine();
  const std::optional<std::string> token = find_token(request, engine.options());
  if (!token) {
    headers.set("WWW-Authenticate", "Bearer");
    throw Error(Code::unauthenticated, "send a token, as Authorization: Bearer TOKEN");
  }
  try {
    co_await engine.verify(*token, type, claims);
  } catch (const Error& error) {
    if (error.code() == Code::unauthenticated) {
      headers.set("WWW-Authenticate", R"(Bearer error="invalid_token")");
    }
    throw;
  }
}

}  // namespace gyre::http
