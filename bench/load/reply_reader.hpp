// Cuts HTTP/1.1 replies out of a stream, and accepts only a 200 that is framed in one way.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "load/body_reader.hpp"

namespace bench {

/// For replies that are small enough to be held whole. Connections can share one.
class ReplyReader {
 public:
  /// Removes a whole reply from the front of `input` and returns its body, which is valid until the
  /// next call. Returns nothing if more bytes are needed, and throws if the reply is bad.
  std::optional<std::string_view> take(std::string_view& input);

 private:
  std::optional<std::string_view> take_chunks(std::string_view& input);

  // Most heads equal the one before, so comparing them is all the checking that they need.
  std::string known_head_;
  std::optional<std::size_t> known_body_size_;
  std::string joined_chunks_;
};

/// For one connection's long replies, which are checked as they pass.
class DownloadReader {
 public:
  /// Removes what it can from `input`, and returns whether a reply has ended. Throws unless the
  /// body is `size` times the digit 0.
  bool take(std::string_view& input, std::size_t size);

 private:
  std::optional<BodyReader> body_;
  std::size_t received_ = 0;
};

}  // namespace bench
