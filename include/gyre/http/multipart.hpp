// A parameter for a Cmd that takes a multipart/form-data upload, part by part as it arrives.
// Its calls wait, and fail, as `BodyStream::read` does. Valid until the Cmd ends.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <gyre/app/exchange.hpp>
#include <gyre/core/step.hpp>

namespace gyre::http {

class MultipartReader;

/// All of it is the client's word.
struct Part {
  std::string name;
  /// Only a file has one. It holds no folder or control character, and is not "." or "..", but it
  /// may be empty.
  std::optional<std::string> filename;
  std::string content_type = "text/plain";
};

class Multipart {
 public:
  /// Skips what is left of the present part. Nothing after the last.
  Step<std::optional<Part>> next() const;

  /// The next piece of the present part, valid until the next call; empty at its end.
  Step<std::string_view> read() const;

  /// The rest of the present part. Throws `too_large` beyond `max_size`.
  Step<std::string> read_all(std::size_t max_size = std::size_t{64} * 1024) const;

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = needs_body_stream;
  static Multipart from(Exchange& exchange);

 private:
  explicit Multipart(MultipartReader& reader) : reader_(&reader) {}

  MultipartReader* reader_;
};

}  // namespace gyre::http
