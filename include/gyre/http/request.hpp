// Parameters for a Cmd that needs more of an HTTP request than its input struct gives.
// They are views, valid until the Cmd ends, across waits too.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/app/exchange.hpp>
#include <gyre/net/tls_info.hpp>

namespace gyre::http {

class HttpExchange;

struct HeaderView {
  std::string_view name;
  std::string_view value;
};

class Request {
 public:
  std::string_view method() const;
  /// As the client spelled it, with its percent escapes and without the query.
  std::string_view path() const;
  /// What follows the "?", as the client spelled it.
  std::string_view query() const;

  /// A parameter of the route, with its escapes decoded. Throws if the route has no such name.
  std::string parameter(std::string_view name) const;

  /// The first header of that name, in any letter case.
  std::optional<std::string_view> header(std::string_view name) const;
  std::vector<HeaderView> headers() const;

  /// The first cookie of that name, with its percent escapes decoded.
  std::optional<std::string> cookie(std::string_view name) const;

  /// Empty unless the guard `RequestIds` has run.
  std::string_view id() const;

  /// The client's IP address: by its PROXY header if there is one, and by X-Forwarded-For behind a
  /// trusted proxy. Like `tls`, it throws `cancelled` if the client has gone.
  std::string client_address() const;
  /// Nothing for plain HTTP.
  std::optional<net::TlsInfo> tls() const;

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = needs_head;
  static Request from(Exchange& exchange);

 private:
  friend class HttpExchange;

  explicit Request(HttpExchange& exchange) : exchange_(&exchange) {}

  HttpExchange* exchange_;
};

/// The whole body, whatever its type, inflated if need be. A Cmd that takes this binds no JSON from
/// it.
struct Body {
  std::string_view bytes;

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = needs_body;
  static Body from(Exchange& exchange);
};

}  // namespace gyre::http
