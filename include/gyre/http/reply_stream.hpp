// A parameter for a Cmd that sends its reply in pieces. Such a Cmd returns `gyre::Step<>`, and the
// reply ends when it does. If it throws after the first piece, the connection is cut, so the client
// cannot take a part for the whole. Valid until the Cmd ends.
#pragma once

#include <string_view>

#include <gyre/core/step.hpp>
#include <gyre/http/response.hpp>

namespace gyre::http {

class HttpExchange;

class ReplyStream {
 public:
  /// Sends the status, the headers and any body as the first piece. Without it, the first `write`
  /// starts a 200 of plain text.
  void start(const Response& response) const;

  /// Copies the bytes at once, and waits while the client is behind. Each write renews the Cmd's
  /// deadline. Throws `cancelled` once the client has gone, or if the reply can have no body.
  Step<> write(std::string_view bytes) const;

  /// Whether the service is stopping, or the client has gone. An endless stream should then end.
  bool is_stopping() const;

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = needs_reply_stream;
  static ReplyStream from(Exchange& exchange);

 private:
  friend class HttpExchange;

  explicit ReplyStream(HttpExchange& exchange) : exchange_(&exchange) {}

  HttpExchange* exchange_;
};

}  // namespace gyre::http
