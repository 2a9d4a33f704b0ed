// A request's line and headers, as views of the bytes that they were read from.
#pragma once

#include <cstdint>
#include <string_view>

namespace gyre::http {

struct Head {
  /// All of it, with the blank line.
  std::string_view bytes;
  std::string_view method;
  /// Starts with "/", or is "*".
  std::string_view path;
  std::string_view query;
  /// The header lines, each known to be well formed and to end in CRLF.
  std::string_view fields;

  std::uint64_t content_length = 0;
  bool is_chunked = false;
  bool is_http_1_0 = false;
  bool keeps_alive = true;
  bool expects_continue = false;
  bool has_content_encoding = false;
  bool has_traceparent = false;

  bool has_body() const { return is_chunked || content_length > 0; }

  /// Points the views at a copy of `bytes`.
  void move_to(const char* copy) {
    const char* begin = bytes.data();
    const char* end = begin + bytes.size();
    for (std::string_view* view : {&bytes, &method, &path, &query, &fields}) {
      if (view->data() >= begin && view->data() < end) {
        *view = {copy + (view->data() - begin), view->size()};
      }
    }
  }
};

/// Why a request cannot be read. The connection cannot go on after it.
struct Refusal {
  int status = 0;
  const char* detail = "";
};

}  // namespace gyre::http
