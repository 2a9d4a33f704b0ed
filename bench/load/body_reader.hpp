// Takes the framing off one reply's body as it arrives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace bench {

class BodyReader {
 public:
  /// With no size, the body is chunked.
  explicit BodyReader(std::optional<std::size_t> size);

  /// Removes the next piece of the body from `input`. It is empty if more bytes are needed, or the
  /// body has ended. Throws if the framing is bad.
  std::string_view take_piece(std::string_view& input);

  bool has_ended() const { return state_ == State::ended; }

 private:
  enum class State : std::uint8_t { chunk_size, data, chunk_end, last_line, ended };

  void read_line(std::string_view line);

  bool is_chunked_;
  std::size_t bytes_left_;
  State state_;
};

}  // namespace bench
