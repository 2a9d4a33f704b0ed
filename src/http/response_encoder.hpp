// Writes replies into a buffer, with the framing that their request and status call for.
#pragma once

#include <array>
#include <ctime>
#include <span>

#include <gyre/core/buffer.hpp>
#include <gyre/http/response.hpp>

namespace gyre::http {

inline constexpr std::string_view text_type = "text/plain; charset=utf-8";
inline constexpr std::string_view json_type = "application/json";

std::string_view reason_phrase(int status);

/// RFC 9110 6.4.1 and 8.6.
constexpr bool forbids_body(int status) {
  return status == 204 || status == 304;
}

/// Throws if the user's response would corrupt the framing, or forge a header.
void check_response(const Response& response);
void check_header(std::string_view name, std::string_view value);

struct ReplyHead {
  int status = 200;
  std::string_view content_type;
  std::span<const Header> headers;
};

/// What the request means for its reply.
struct Manner {
  bool is_head = false;
  bool is_http_1_0 = false;
  bool closes = false;
};

/// How the pieces of a streamed body are told apart from what follows.
enum class Framing { no_body, sized, chunked, until_close };

class ResponseEncoder {
 public:
  ResponseEncoder() { set_date(0); }

  void set_date(std::time_t time);
  std::string_view date() const { return {date_line_.begin() + 6, date_line_.end() - 2}; }

  void write_whole(Buffer& out, const ReplyHead& head, std::string_view body, Manner manner) const;

  /// With `until_close`, the connection has to close after the body, and the head says so.
  Framing write_stream_head(Buffer& out, const ReplyHead& head, Manner manner) const;
  Framing write_sized_head(Buffer& out, const ReplyHead& head, std::uint64_t size,
                           Manner manner) const;
  static void write_piece(Buffer& out, Framing framing, std::string_view bytes);
  static void write_stream_end(Buffer& out, Framing framing);

  /// Of a 101, or of a body that lasts until the connection closes.
  void write_open_head(Buffer& out, const ReplyHead& head) const;

  static void write_continue(Buffer& out) { out.append("HTTP/1.1 100 Continue\r\n\r\n"); }

 private:
  /// Everything but the framing header and the blank line, with `room` bytes to spare after it.
  char* write_head(Buffer& out, const ReplyHead& head, Manner manner, std::size_t room) const;

  std::array<char, sizeof "Date: Thu, 01 Jan 1970 00:00:00 GMT\r\n" - 1> date_line_{};
};

}  // namespace gyre::http
