// Cuts HTTP/1.1 replies out of a stream, and accepts only a 200 with one Content-Length.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace bench {

/// A decimal number that is the whole of `text`.
std::optional<std::size_t> parse_number(std::string_view text);

class ReplyReader {
 public:
  /// Removes a whole reply from the front of `input` and returns its body, a view of `input`.
  /// Returns nothing if more bytes are needed, and throws if the reply is bad.
  std::optional<std::string_view> take(std::string_view& input);

 private:
  // Most heads equal the one before, so comparing them is all the checking that they need.
  std::string known_head_;
  std::size_t known_body_size_ = 0;
};

}  // namespace bench
