// Reads a request's or a reply's head in place (RFC 9112 2 to 6). Anything that two parsers could
// read in two ways is refused.
#pragma once

#include <string_view>
#include <utility>

#include "http/head.hpp"
#include "http/limits.hpp"

namespace gyre::http {

enum class Parsed { complete, incomplete, refused };

/// Reads no byte outside `bytes`. Sets `head` or `refusal`, as the result says.
Parsed parse_head(std::string_view bytes, const Limits& limits, Head& head, Refusal& refusal);

/// A reply's head. It has no method, path or query.
struct StatusHead : Head {
  int status = 0;
  /// Whether it has a Content-Length or is chunked.
  bool is_framed = false;
};

/// Likewise. The status line has the request line's limit.
Parsed parse_reply_head(std::string_view bytes, const Limits& limits, StatusHead& head,
                        Refusal& refusal);

/// A head that trickles in is parsed again once per line, not once per byte, or when it has grown
/// past a limit.
class HeadWatch {
 public:
  bool is_worth_parsing(std::string_view bytes, const Limits& limits) {
    if (seen_ == 0) [[likely]] {
      return true;
    }
    const std::size_t seen = std::exchange(seen_, bytes.size());
    const std::size_t line_limit = limits.max_request_line.bytes;
    return bytes.find('\n', seen) != std::string_view::npos ||
           (seen <= line_limit && bytes.size() > line_limit) ||
           bytes.size() > limits.max_headers.bytes;
  }

  void note(Parsed parsed, std::string_view bytes) {
    seen_ = parsed == Parsed::incomplete ? bytes.size() : 0;
  }

 private:
  std::size_t seen_ = 0;
};

}  // namespace gyre::http
