// Turns a client's bytes into requests: a head, then the pieces of its body, with the chunked
// framing taken off. It copies nothing. How the bytes are split changes only when, and with which
// status, a bad request is refused.
#pragma once

#include <gyre/net/codec.hpp>

#include "http/head.hpp"
#include "http/limits.hpp"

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
  explicit RequestDecoder(const Limits& limits) : limits_(limits) {}

  /// After a refusal, all further input is used up and gives no message.
  net::Decoded<RequestPart> decode(std::span<char> input);

  /// Whether a head has come whose body has not ended.
  bool is_inside_body() const { return state_ != State::head && state_ != State::refused; }

 private:
  enum class State { head, sized_body, chunk_size, chunk_data, chunk_end, trailer, refused };

  /// Each takes what it is done with off the front, and says what came of it.
  enum class Progress { needs_input, goes_on, has_part };
  Progress read_head(std::string_view& rest);
  Progress read_data(std::string_view& rest);
  Progress read_chunk_size(std::string_view& rest);
  Progress read_chunk_end(std::string_view& rest);
  Progress read_trailer(std::string_view& rest);

  Progress take_line(std::string_view& rest, std::string_view& line);
  bool is_worth_parsing(std::string_view rest);
  Progress refuse(int status, const char* detail);

  const Limits& limits_;
  State state_ = State::head;
  /// Of the body or chunk; or, in the trailer, of the size that it may have.
  std::uint64_t bytes_left_ = 0;
  /// How much of an unfinished head or line has been looked at already.
  std::size_t seen_ = 0;
  RequestPart part_;
};

}  // namespace gyre::http
