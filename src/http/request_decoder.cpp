#include "http/request_decoder.hpp"

#include <charconv>

#include "http/head_parser.hpp"
#include "http/syntax.hpp"

namespace gyre::http {

net::Decoded<RequestPart> RequestDecoder::decode(std::span<char> input) {
  std::string_view rest(input.data(), input.size());
  Progress progress = Progress::goes_on;
  while (progress == Progress::goes_on && !rest.empty()) {
    if (state_ == State::head) [[likely]] {
      progress = read_head(rest);
    } else if (state_ == State::sized_body || state_ == State::chunk_data) {
      progress = read_data(rest);
    } else if (state_ == State::chunk_size) {
      progress = read_chunk_size(rest);
    } else if (state_ == State::chunk_end) {
      progress = read_chunk_end(rest);
    } else if (state_ == State::trailer) {
      progress = read_trailer(rest);
    } else {
      rest = {};
    }
  }
  return {input.size() - rest.size(), progress == Progress::has_part ? &part_ : nullptr};
}

RequestDecoder::Progress RequestDecoder::refuse(int status, const char* detail) {
  state_ = State::refused;
  part_.kind = RequestPart::Kind::refusal;
  part_.refusal = {status, detail};
  return Progress::has_part;
}

// A head that trickles in is parsed again once per line, not once per byte, or when it has grown
// past a limit.
bool RequestDecoder::is_worth_parsing(std::string_view rest) {
  const std::size_t seen = std::exchange(seen_, rest.size());
  const std::size_t line_limit = limits_.max_request_line.bytes;
  return rest.find('\n', seen) != std::string_view::npos ||
         (seen <= line_limit && rest.size() > line_limit) ||
         rest.size() > limits_.max_headers.bytes;
}

RequestDecoder::Progress RequestDecoder::read_head(std::string_view& rest) {
  // RFC 9112 2.2: some clients send an empty line after a body.
  if (rest.front() == '\r') [[unlikely]] {
    if (rest.size() == 1) {
      return Progress::needs_input;
    }
    if (rest[1] == '\n') {
      rest.remove_prefix(2);
      return Progress::goes_on;
    }
  }
  if (seen_ != 0 && !is_worth_parsing(rest)) [[unlikely]] {
    return Progress::needs_input;
  }
  Head& head = part_.head;
  const Parsed parsed = parse_head(rest, limits_, head, part_.refusal);
  if (parsed == Parsed::incomplete) {
    seen_ = rest.size();
    return Progress::needs_input;
  }
  if (parsed == Parsed::refused) {
    return refuse(part_.refusal.status, part_.refusal.detail);
  }
  seen_ = 0;
  rest.remove_prefix(head.bytes.size());
  part_.kind = RequestPart::Kind::head;
  part_.is_last = !head.has_body();
  if (!part_.is_last) {
    bytes_left_ = head.content_length;
    state_ = head.is_chunked ? State::chunk_size : State::sized_body;
  }
  return Progress::has_part;
}

RequestDecoder::Progress RequestDecoder::read_data(std::string_view& rest) {
  part_.kind = RequestPart::Kind::body;
  part_.body = rest.substr(0, bytes_left_);
  rest.remove_prefix(part_.body.size());
  bytes_left_ -= part_.body.size();
  part_.is_last = bytes_left_ == 0 && state_ == State::sized_body;
  if (bytes_left_ == 0) {
    state_ = part_.is_last ? State::head : State::chunk_end;
  }
  return Progress::has_part;
}

// Gives `goes_on` with a line of the chunked framing, without its CRLF.
RequestDecoder::Progress RequestDecoder::take_line(std::string_view& rest, std::string_view& line) {
  const std::size_t limit = state_ == State::trailer ? bytes_left_ : limits_.max_request_line.bytes;
  const std::string_view allowed = rest.substr(0, limit);
  const std::size_t end = allowed.find('\n', seen_);
  if (end == std::string_view::npos) {
    seen_ = allowed.size();
    if (rest.size() < limit) {
      return Progress::needs_input;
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
  return Progress::goes_on;
}

// RFC 9112 7.1. Extensions are ignored.
RequestDecoder::Progress RequestDecoder::read_chunk_size(std::string_view& rest) {
  std::string_view line;
  if (const Progress progress = take_line(rest, line); progress != Progress::goes_on) {
    return progress;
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
  return Progress::goes_on;
}

RequestDecoder::Progress RequestDecoder::read_chunk_end(std::string_view& rest) {
  if (rest == "\r") {
    return Progress::needs_input;
  }
  if (!rest.starts_with("\r\n")) {
    return refuse(400, "a chunk is not as long as its size says");
  }
  rest.remove_prefix(2);
  state_ = State::chunk_size;
  return Progress::goes_on;
}

// Trailers are checked and dropped.
RequestDecoder::Progress RequestDecoder::read_trailer(std::string_view& rest) {
  std::string_view line;
  if (const Progress progress = take_line(rest, line); progress != Progress::goes_on) {
    return progress;
  }
  if (!line.empty()) {
    bytes_left_ -= line.size() + 2;
    const bool is_field = line.contains(':') && is_token(line.substr(0, line.find(':')));
    return is_field ? Progress::goes_on
                    : refuse(400, "a trailer line does not start with a name and a colon");
  }
  state_ = State::head;
  part_.kind = RequestPart::Kind::body;
  part_.body = {};
  part_.is_last = true;
  return Progress::has_part;
}

}  // namespace gyre::http
