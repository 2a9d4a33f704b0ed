#include "http/response_encoder.hpp"

#include <fmt/compile.h>

#include <charconv>

#include <gyre/core/error.hpp>

#include "http/date.hpp"
#include "http/syntax.hpp"

namespace gyre::http {
namespace {

// More than the longest status line and all of the headers that Gyre adds.
constexpr std::size_t fixed_room = 256;
constexpr std::size_t longest_number = 20;

char* put(char* out, std::string_view text) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

char* put_length(char* out, std::uint64_t length) {
  out = put(out, "Content-Length: ");
  return put(std::to_chars(out, out + longest_number, length).ptr, "\r\n");
}

bool is_field_value(std::string_view value) {
  return std::ranges::none_of(value, is_control);
}

}  // namespace

std::string_view reason_phrase(int status) {
  constexpr std::pair<int, std::string_view> phrases[] = {
      {101, "Switching Protocols"},
      {200, "OK"},
      {201, "Created"},
      {202, "Accepted"},
      {204, "No Content"},
      {205, "Reset Content"},
      {206, "Partial Content"},
      {301, "Moved Permanently"},
      {302, "Found"},
      {303, "See Other"},
      {304, "Not Modified"},
      {307, "Temporary Redirect"},
      {308, "Permanent Redirect"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {406, "Not Acceptable"},
      {408, "Request Timeout"},
      {409, "Conflict"},
      {410, "Gone"},
      {412, "Precondition Failed"},
      {413, "Content Too Large"},
      {414, "URI Too Long"},
      {415, "Unsupported Media Type"},
      {416, "Range Not Satisfiable"},
      {417, "Expectation Failed"},
      {422, "Unprocessable Content"},
      {429, "Too Many Requests"},
      {431, "Request Header Fields Too Large"},
      {500, "Internal Server Error"},
      {501, "Not Implemented"},
      {502, "Bad Gateway"},
      {503, "Service Unavailable"},
      {504, "Gateway Timeout"},
      {505, "HTTP Version Not Supported"},
  };
  const auto* found = std::ranges::find(phrases, status, &std::pair<int, std::string_view>::first);
  return found != std::end(phrases) ? found->second : "";
}

void check_response(const Response& response) {
  if (response.status < 200 || response.status > 599) {
    throw Error(Code::internal, fmt::format("{} is not a final status", response.status));
  }
  if (!is_field_value(response.content_type)) {
    throw Error(Code::internal, "the reply's content type holds a control character");
  }
  for (const auto& [name, value] : response.headers) {
    check_header(name, value);
  }
}

void check_header(std::string_view name, std::string_view value) {
  constexpr std::string_view reserved[] = {"connection", "content-length", "content-type", "date",
                                           "transfer-encoding"};
  const char* problem = nullptr;
  if (!is_token(name)) {
    problem = "is not a header name";
  } else if (!is_field_value(value)) {
    problem = "has a control character in its value";
  } else if (std::ranges::any_of(reserved,
                                 [&](auto own) { return equals_ignoring_case(name, own); })) {
    problem = "is written by Gyre; leave it out, or set content_type";
  }
  if (problem != nullptr) {
    throw Error(Code::internal, fmt::format("the reply's header \"{}\" {}", name, problem));
  }
}

void ResponseEncoder::set_date(std::time_t time) {
  ("Date: " + format_date(time) + "\r\n").copy(date_line_.data(), date_line_.size());
}

[[gnu::always_inline]] inline char* ResponseEncoder::write_head(Buffer& out, const ReplyHead& head,
                                                                Manner manner,
                                                                std::size_t room) const {
  for (const auto& [name, value] : head.headers) {
    room += name.size() + value.size() + 4;
  }
  char* cursor = out.prepare(fixed_room + head.content_type.size() + room);
  if (head.status == 200) {
    cursor = put(cursor, "HTTP/1.1 200 OK\r\n");
  } else {
    cursor = fmt::format_to(cursor, FMT_COMPILE("HTTP/1.1 {} {}\r\n"), head.status,
                            reason_phrase(head.status));
  }
  cursor = put(cursor, {date_line_.data(), date_line_.size()});
  if (!head.content_type.empty() && !forbids_body(head.status)) {
    cursor = put(put(put(cursor, "Content-Type: "), head.content_type), "\r\n");
  }
  for (const auto& [name, value] : head.headers) {
    cursor = put(put(put(put(cursor, name), ": "), value), "\r\n");
  }
  if (manner.closes) {
    cursor = put(cursor, "Connection: close\r\n");
  } else if (manner.is_http_1_0) {
    cursor = put(cursor, "Connection: keep-alive\r\n");
  }
  return cursor;
}

void ResponseEncoder::write_whole(Buffer& out, const ReplyHead& head, std::string_view body,
                                  Manner manner) const {
  if (forbids_body(head.status) || head.status == 205) {
    body = {};
  }
  char* cursor = write_head(out, head, manner, manner.is_head ? 0 : body.size());
  if (!forbids_body(head.status)) {
    cursor = put_length(cursor, body.size());
  }
  cursor = put(cursor, "\r\n");
  out.commit(manner.is_head || body.empty() ? cursor : put(cursor, body));
}

Framing ResponseEncoder::write_stream_head(Buffer& out, const ReplyHead& head,
                                           Manner manner) const {
  if (forbids_body(head.status) || head.status == 205) {
    write_whole(out, head, {}, manner);
    return Framing::no_body;
  }
  manner.closes |= manner.is_http_1_0 && !manner.is_head;
  char* cursor = write_head(out, head, manner, 0);
  out.commit(put(cursor, manner.is_http_1_0 ? "\r\n" : "Transfer-Encoding: chunked\r\n\r\n"));
  if (manner.is_head) {
    return Framing::no_body;
  }
  return manner.is_http_1_0 ? Framing::until_close : Framing::chunked;
}

void ResponseEncoder::write_open_head(Buffer& out, const ReplyHead& head) const {
  out.commit(put(write_head(out, head, {.closes = head.status != 101}, 0), "\r\n"));
}

Framing ResponseEncoder::write_sized_head(Buffer& out, const ReplyHead& head, std::uint64_t size,
                                          Manner manner) const {
  out.commit(put(put_length(write_head(out, head, manner, 0), size), "\r\n"));
  return manner.is_head ? Framing::no_body : Framing::sized;
}

void ResponseEncoder::write_piece(Buffer& out, Framing framing, std::string_view bytes) {
  // An empty chunk would end the body.
  if (framing == Framing::chunked && !bytes.empty()) {
    char* cursor = out.prepare(longest_number + bytes.size() + 4);
    cursor = put(std::to_chars(cursor, cursor + longest_number, bytes.size(), 16).ptr, "\r\n");
    out.commit(put(put(cursor, bytes), "\r\n"));
  } else if (framing == Framing::sized || framing == Framing::until_close) {
    out.append(bytes);
  }
}

void ResponseEncoder::write_stream_end(Buffer& out, Framing framing) {
  if (framing == Framing::chunked) {
    out.append("0\r\n\r\n");
  }
}

}  // namespace gyre::http
