// Turns a client's bytes into requests: a head, then the pieces of its body, with the chunked
// framing taken off. It copies nothing. How the bytes are split changes only when, and with which
// status, a bad request is refused.
#pragma once

#include <gyre/net/codec.hpp>

#include "http/body_decoder.hpp"

namespace gyre::http {

struct RequestPart {
  enum class Kind { head, body, refusal };

  Kind kind = Kind::head;
  Head head;
  std::string_view body;
  /// Whether the request ends with this part.
  bool is_last = false;
  Refusal refusal;
};

class RequestDecoder {
 public:
  using Message = RequestPart;

  /// `limits` outlives the decoder. Bodies are limited by their routes, not here.
  explicit RequestDecoder(const Limits& limits) : limits_(limits), body_(limits) {}

  /// After a refusal, all further input is used up and gives no message.
  net::Decoded<RequestPart> decode(std::span<char> input);

  /// Whether a head has come whose body has not ended.
  bool is_inside_body() const { return body_.is_active(); }

 private:
  /// Both take what they are done with off the front.
  Parsed read_head(std::string_view& rest);
  Parsed read_body(std::string_view& rest);

  const Limits& limits_;
  BodyDecoder body_;
  HeadWatch watch_;
  RequestPart part_;
};

}  // namespace gyre::http
