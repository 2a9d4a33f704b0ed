// A parameter of a guard or a Cmd: headers for whatever the reply turns out to be, an error too.
// Valid until the Cmd ends.
#pragma once

#include <string_view>

#include <gyre/app/exchange.hpp>
#include <gyre/http/cookie.hpp>

namespace gyre::http {

class HttpExchange;

/// The rules of `Response` apply. A `Response` with a header of the same name overrides it, except
/// for Set-Cookie and Vary. Each call throws once the reply has started.
class ReplyHeaders {
 public:
  /// Replaces any earlier ones of that name.
  void set(std::string_view name, std::string_view value) const;
  void add(std::string_view name, std::string_view value) const;
  void set_cookie(const Cookie& cookie) const;

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = 0;
  static ReplyHeaders from(Exchange& exchange);

 private:
  explicit ReplyHeaders(HttpExchange& exchange) : exchange_(&exchange) {}

  HttpExchange* exchange_;
};

}  // namespace gyre::http
