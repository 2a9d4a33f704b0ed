#include "load/body_reader.hpp"

#include <stdexcept>

#include "wire/number.hpp"

namespace bench {

BodyReader::BodyReader(std::optional<std::size_t> size)
    : is_chunked_(!size),
      bytes_left_(size.value_or(0)),
      state_(is_chunked_ ? State::chunk_size : State::data) {}

std::string_view BodyReader::take_piece(std::string_view& input) {
  while (state_ != State::data) {
    const std::size_t end = input.find("\r\n");
    if (has_ended() || end == std::string_view::npos) {
      return {};
    }
    read_line(input.substr(0, end));
    input.remove_prefix(end + 2);
  }
  const std::string_view piece = input.substr(0, bytes_left_);
  input.remove_prefix(piece.size());
  bytes_left_ -= piece.size();
  if (bytes_left_ == 0) {
    state_ = is_chunked_ ? State::chunk_end : State::ended;
  }
  return piece;
}

void BodyReader::read_line(std::string_view line) {
  const std::optional<std::size_t> size = parse_number(line, 16);
  if (state_ == State::chunk_size && size) {
    bytes_left_ = *size;
    state_ = bytes_left_ > 0 ? State::data : State::last_line;
  } else if (state_ != State::chunk_size && line.empty()) {
    state_ = state_ == State::last_line ? State::ended : State::chunk_size;
  } else {
    throw std::runtime_error("a reply has a bad chunk");
  }
}

}  // namespace bench
