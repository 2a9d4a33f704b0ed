// Turns a server's bytes into replies: a head, then the pieces of its body. Interim replies, such
// as 100 Continue, are passed over. It copies nothing.
#pragma once

#include <gyre/net/codec.hpp>

#include "http/body_decoder.hpp"

namespace gyre::http {

struct ReplyPart {
  enum class Kind { head, body, refusal };

  Kind kind = Kind::head;
  StatusHead head;
  std::string_view body;
  /// Whether the reply ends with this part.
  bool is_last = false;
  Refusal refusal;
};

class ReplyDecoder {
 public:
  using Message = ReplyPart;

  /// `limits` outlives the decoder. A reply to HEAD has no body, whatever its headers say.
  ReplyDecoder(const Limits& limits, bool is_to_head)
      : limits_(limits), body_(limits), is_to_head_(is_to_head) {}

  /// After a refusal or a 101, it uses no more input.
  net::Decoded<ReplyPart> decode(std::span<const char> input);

  /// Whether the body has no framing, so that only the connection's end can end it.
  bool reads_until_close() const { return state_ == State::unframed_body; }

 private:
  enum class State { head, framed_body, unframed_body, stopped };

  Parsed read_head(std::string_view& rest);
  Parsed read_body(std::string_view& rest);
  void accept_head();

  const Limits& limits_;
  BodyDecoder body_;
  bool is_to_head_;
  State state_ = State::head;
  unsigned interim_count_ = 0;
  HeadWatch watch_;
  ReplyPart part_;
};

}  // namespace gyre::http
