// Finds the pieces of a request's or a reply's body, with the chunked framing taken off
// (RFC 9112 6 and 7.1). It copies nothing.
#pragma once

#include "http/head_parser.hpp"

namespace gyre::http {

class BodyDecoder {
 public:
  /// `limits` outlives the decoder.
  explicit BodyDecoder(const Limits& limits) : limits_(limits) {}

  /// For a head that has a body.
  void start(const Head& head) {
    bytes_left_ = head.content_length;
    state_ = head.is_chunked ? State::chunk_size : State::sized;
  }

  /// Whether a body has started, and has neither ended nor been refused.
  bool is_active() const { return state_ != State::idle; }

  /// Takes what it is done with off the front of `rest`. `complete` means that `piece` is set, and
  /// is the last one unless the decoder is still active. Only the last may be empty.
  Parsed read(std::string_view& rest, std::string_view& piece, Refusal& refusal);

 private:
  enum class State { idle, sized, chunk_size, chunk_data, chunk_end, trailer };

  std::string_view read_data(std::string_view& rest);
  Parsed read_chunk_size(std::string_view& rest);
  Parsed read_chunk_end(std::string_view& rest);
  Parsed read_trailer(std::string_view& rest);
  Parsed take_line(std::string_view& rest, std::string_view& line);
  Parsed refuse(int status, const char* detail);

  const Limits& limits_;
  State state_ = State::idle;
  /// Of the body or chunk; or, in the trailer, of the size that it may have.
  std::uint64_t bytes_left_ = 0;
  /// How much of an unfinished line has been looked at already.
  std::size_t seen_ = 0;
  Refusal refusal_;
};

}  // namespace gyre::http
