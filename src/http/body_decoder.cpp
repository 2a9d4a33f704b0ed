#include "http/body_decoder.hpp"

#include <charconv>

#include "http/syntax.hpp"

namespace gyre::http {

Parsed BodyDecoder::read(std::string_view& rest, std::string_view& piece, Refusal& refusal) {
  while (!rest.empty()) {
    if (state_ == State::sized || state_ == State::chunk_data) {
      piece = read_data(rest);
      return Parsed::complete;
    }
    const Parsed line = state_ == State::chunk_size  ? read_chunk_size(rest)
                        : state_ == State::chunk_end ? read_chunk_end(rest)
                                                     : read_trailer(rest);
    if (line != Parsed::complete || !is_active()) {
      piece = {};
      refusal = refusal_;
      return line;
    }
  }
  return Parsed::incomplete;
}

Parsed BodyDecoder::refuse(int status, const char* detail) {
  state_ = State::idle;
  refusal_ = {status, detail};
  return Parsed::refused;
}

std::string_view BodyDecoder::read_data(std::string_view& rest) {
  const std::string_view piece = rest.substr(0, bytes_left_);
  rest.remove_prefix(piece.size());
  bytes_left_ -= piece.size();
  if (bytes_left_ == 0) {
    state_ = state_ == State::sized ? State::idle : State::chunk_end;
  }
  return piece;
}

// Gives a line of the chunked framing, without its CRLF.
Parsed BodyDecoder::take_line(std::string_view& rest, std::string_view& line) {
  const std::size_t limit = state_ == State::trailer ? bytes_left_ : limits_.max_request_line.bytes;
  const std::string_view allowed = rest.substr(0, limit);
  const std::size_t end = allowed.find('\n', seen_);
  if (end == std::string_view::npos) {
    seen_ = allowed.size();
    if (rest.size() < limit) {
      return Parsed::incomplete;
    }
    return state_ == State::trailer ? refuse(431, "the trailers are too long")
                                    : refuse(400, "a chunk's size line is too long");
  }
  seen_ = 0;
  line = rest.substr(0, end);
  if (!line.ends_with('\r') || std::any_of(line.begin(), line.end() - 1, is_control)) {
    return refuse(400, "a chunked body's line holds a control character, or does not end in CRLF");
  }
  line.remove_suffix(1);
  rest.remove_prefix(end + 1);
  return Parsed::complete;
}

// Extensions are ignored.
Parsed BodyDecoder::read_chunk_size(std::string_view& rest) {
  std::string_view line;
  if (const Parsed taken = take_line(rest, line); taken != Parsed::complete) {
    return taken;
  }
  const auto [end, problem] = std::from_chars(line.begin(), line.end(), bytes_left_, 16);
  const std::string_view extensions(end, line.end());
  if (problem != std::errc{} || !(extensions.empty() || trim(extensions).starts_with(';'))) {
    return refuse(400, "a chunk's size is not a hexadecimal number");
  }
  state_ = State::chunk_data;
  if (bytes_left_ == 0) {
    state_ = State::trailer;
    bytes_left_ = limits_.max_headers.bytes;
  }
  return Parsed::complete;
}

Parsed BodyDecoder::read_chunk_end(std::string_view& rest) {
  if (rest == "\r") {
    return Parsed::incomplete;
  }
  if (!rest.starts_with("\r\n")) {
    return refuse(400, "a chunk is not as long as its size says");
  }
  rest.remove_prefix(2);
  state_ = State::chunk_size;
  return Parsed::complete;
}

// Trailers are checked and dropped.
Parsed BodyDecoder::read_trailer(std::string_view& rest) {
  std::string_view line;
  if (const Parsed taken = take_line(rest, line); taken != Parsed::complete) {
    return taken;
  }
  if (line.empty()) {
    state_ = State::idle;
    return Parsed::complete;
  }
  bytes_left_ -= line.size() + 2;
  const bool is_field = line.contains(':') && is_token(line.substr(0, line.find(':')));
  return is_field ? Parsed::complete
                  : refuse(400, "a trailer line does not start with a name and a colon");
}

}  // namespace gyre::http
