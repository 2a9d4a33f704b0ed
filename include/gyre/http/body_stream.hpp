// A parameter for a Cmd that takes its request's body in pieces, as they arrive. The client is
// made to wait while the Cmd is behind. Valid until the Cmd ends.
#pragma once

#include <string_view>

#include <gyre/app/exchange.hpp>
#include <gyre/core/step.hpp>

namespace gyre::http {

class HttpExchange;

class BodyStream {
 public:
  /// The next piece, valid until the next call; empty at the end. Each call renews the Cmd's
  /// deadline. Throws if the body is too large, malformed, cut short or too slow, so an end is
  /// always the true one. A cancelled call loses nothing.
  Step<std::string_view> read() const;

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = needs_body_stream;
  static BodyStream from(Exchange& exchange);

 private:
  explicit BodyStream(HttpExchange& exchange) : exchange_(&exchange) {}

  HttpExchange* exchange_;
};

}  // namespace gyre::http
