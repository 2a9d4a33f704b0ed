// Turns a multipart/form-data body (RFC 7578) into parts and their pieces. It copies no data, and
// how the bytes are split changes only where the pieces end.
#pragma once

#include <gyre/http/multipart.hpp>
#include <gyre/net/codec.hpp>

namespace gyre::http {

struct MultipartEvent {
  enum class Kind { part, data, end, refusal };

  Kind kind = Kind::part;
  Part part;
  /// The data, which is never empty, or why the body is refused.
  std::string_view bytes;
};

class MultipartDecoder {
 public:
  using Message = MultipartEvent;

  static constexpr std::size_t max_head = std::size_t{8} * 1024;
  static constexpr unsigned max_parts = 10'000;

  /// Throws unless the type is multipart/form-data with a boundary.
  explicit MultipartDecoder(std::string_view content_type);

  /// After the end or a refusal, all further input is used up and gives no message.
  net::Decoded<MultipartEvent> decode(std::span<char> input);

 private:
  enum class State { start, preamble, after_boundary, headers, data, over };

  /// Each takes what it is done with off the front, and says what came of it.
  enum class Progress { needs_input, goes_on, has_event };
  Progress read_start(std::string_view& rest);
  Progress read_data(std::string_view& rest);
  Progress read_after_boundary(std::string_view& rest);
  Progress read_header(std::string_view& rest);

  Progress take_line(std::string_view& rest, std::string_view& line);
  void pass_boundary();
  Progress give(MultipartEvent::Kind kind, std::string_view bytes = {});

  /// A line break, two hyphens and the boundary.
  std::string delimiter_;
  State state_ = State::start;
  std::size_t head_room_ = 0;
  unsigned part_count_ = 0;
  bool has_name_ = false;
  MultipartEvent event_;
};

}  // namespace gyre::http
