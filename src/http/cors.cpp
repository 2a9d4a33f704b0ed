#include <fmt/format.h>

#include <gyre/http/cors.hpp>

#include "http/http_exchange.hpp"
#include "http/syntax.hpp"

namespace gyre::http {
namespace {

// As a browser spells one, since anything else would never match.
bool is_origin(std::string_view text) {
  constexpr ByteSet origin_bytes("+-._:[]");
  const std::size_t divide = text.find("://");
  return divide != std::string_view::npos && is_token(text.substr(0, divide)) &&
         text.size() > divide + 3 && origin_bytes.contains_all(text.substr(divide + 3)) &&
         std::ranges::equal(text, text, {}, to_lower);
}

std::string list_of_names(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (!is_token(name)) {
      throw Error(Code::internal, fmt::format(R"(http::Cors: "{}" is not a header name)", name));
    }
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

Cors::Cors(CorsOptions options)
    : options_(std::move(options)),
      headers_(list_of_names(options_.headers)),
      exposed_(list_of_names(options_.exposed)) {
  for (const std::string& origin : options_.origins) {
    if (origin == "*" && (options_.credentials || options_.origins.size() > 1)) {
      throw Error(Code::internal, R"(http::Cors: "*" cannot go with credentials or with other )"
                                  "origins; list the origins");
    }
    if (origin != "*" && !is_origin(origin)) {
      throw Error(Code::internal,
                  fmt::format(R"(http::Cors: the origin "{}" should look like )"
                              R"("https://example.com", in lower case and with no path)",
                              origin));
    }
  }
}

std::optional<Response> Cors::operator()(Request request) const {
  HttpExchange& exchange = HttpExchange::of(request);
  Extras& extras = exchange.extras();
  const bool is_open = !options_.origins.empty() && options_.origins.front() == "*";
  const std::string_view origin = is_open ? "*" : request.header("origin").value_or("");
  extras.is_origin_allowed = std::ranges::count(options_.origins, origin) > 0;
  if (!is_open) {
    extras.add_header("Vary", "Origin");
  }
  const std::optional<std::string_view> method = exchange.preflight_method();
  if (!extras.is_origin_allowed) {
    if (method) {
      throw Error(Code::permission_denied, "this origin may not use the route");
    }
    return std::nullopt;
  }
  extras.add_header("Access-Control-Allow-Origin", origin);
  if (options_.credentials) {
    extras.add_header("Access-Control-Allow-Credentials", "true");
  }
  if (method) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(options_.max_age).count();
    return Response{.status = 204,
                    .headers = {{"Access-Control-Allow-Methods", std::string(*method)},
                                {"Access-Control-Allow-Headers", headers_},
                                {"Access-Control-Max-Age", std::to_string(seconds)}}};
  }
  if (!exposed_.empty()) {
    extras.add_header("Access-Control-Expose-Headers", exposed_);
  }
  return std::nullopt;
}

}  // namespace gyre::http
