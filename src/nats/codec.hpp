// NATS's client protocol: lines of text, of which two kinds announce a message's bytes.
#pragma once

#include <optional>
#include <string_view>

#include <gyre/net/codec.hpp>

namespace gyre::nats {

/// What a server says. Its views are of the input.
struct Utterance {
  enum class Kind { info, message, ping, pong, ok, error, malformed };

  /// In any letter case.
  std::optional<std::string_view> header(std::string_view name) const;

  Kind kind = Kind::malformed;
  /// A message's payload, an info's JSON, or an error's text.
  std::string_view text = {};
  std::string_view subject = {};
  std::uint64_t subscription = 0;
  std::string_view reply_to = {};
  /// Lines that end in CRLF.
  std::string_view headers = {};
  /// Of a message that the server itself sends, such as 503 for "no responders". Otherwise 0.
  int status = 0;
};

class Decoder {
 public:
  using Message = Utterance;

  /// After `malformed`, the input cannot be gone on with.
  net::Decoded<Utterance> decode(std::span<const char> input);

 private:
  Utterance utterance_;
};

struct Outgoing {
  std::string_view subject;
  std::string_view payload;
  /// Lines that end in CRLF.
  std::string_view headers = {};

  /// What counts towards the server's `max_payload`.
  std::size_t size() const;
};

void write_message(Buffer& out, const Outgoing& message, std::string_view reply_to);

}  // namespace gyre::nats
