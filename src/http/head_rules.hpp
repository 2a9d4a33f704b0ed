// What the pieces of a head mean, and which combinations are refused. The common cases
// are inline, since they run for every request.
#pragma once

#include <cstring>
#include <string_view>

#include "http/head_parser.hpp"
#include "http/syntax.hpp"

namespace gyre::http {

class HeadRules {
 public:
  static constexpr std::size_t version_size = sizeof " HTTP/1.1\r\n" - 1;

  HeadRules(Head& head, Refusal& refusal) : head_(head), refusal_(refusal) {
    head.content_length = 0;
    head.is_chunked = false;
    head.is_http_1_0 = false;
    head.expects_continue = false;
    head.has_content_encoding = false;
    head.has_traceparent = false;
    refusal.status = 0;
  }

  /// The first reason stands, unless the new one is a size.
  Parsed refuse(int status, const char* detail) {
    if (refusal_.status == 0 || status == 414 || status == 431) {
      refusal_ = {status, detail};
    }
    return Parsed::refused;
  }

  /// `rest` is everything after the target.
  Parsed read_version(std::string_view rest) {
    if (rest.size() >= version_size && std::memcmp(rest.data(), " HTTP/1.1\r\n", version_size) == 0)
        [[likely]] {
      return Parsed::complete;
    }
    return read_other_version(rest);
  }

  Parsed read_target(std::string_view method, std::string_view path, std::string_view query) {
    head_.method = method;
    head_.path = path;
    head_.query = query;
    return path.starts_with('/') && method != "CONNECT" ? Parsed::complete : read_other_target();
  }

  /// `rest` starts with a reply's version and status.
  Parsed read_status(std::string_view rest, int& status);

  /// `rest` starts at a line's first control character, other than a tab.
  Parsed read_line_end(std::string_view rest) {
    if (rest.starts_with("\r\n")) [[likely]] {
      return Parsed::complete;
    }
    return rest.empty() || rest == "\r"
               ? Parsed::incomplete
               : refuse(400, "a header holds a control character, or does not end in CRLF");
  }

  /// The value still has its surrounding blanks.
  template <bool IsReply>
  void read_field(std::string_view name, std::string_view value) {
    if (!IsReply && is_named(name, "host")) {
      ++host_count_;
      is_host_valid_ = host_bytes.contains_all(trim(value));
    } else if (is_named(name, "connection")) {
      read_connection(value);
    } else if (is_named(name, "content-length")) {
      read_content_length(trim(value));
    } else if (is_named(name, "content-encoding")) {
      head_.has_content_encoding = true;
    } else if (is_named(name, "transfer-encoding")) {
      read_transfer_encoding(value);
    } else if (!IsReply && is_named(name, "traceparent")) {
      head_.has_traceparent = true;
    } else if (!IsReply && is_named(name, "expect")) {
      read_expect(trim(value));
    }
  }

  Parsed finish() {
    head_.keeps_alive = keeps_alive();
    if (host_count_ == 1 && is_host_valid_ && !has_transfer_encoding_ && refusal_.status == 0) {
      return Parsed::complete;
    }
    return finish_unusual();
  }

  Parsed finish_reply(bool& is_framed) {
    head_.keeps_alive = keeps_alive();
    is_framed = has_content_length_ || has_transfer_encoding_;
    return check_framing();
  }

 private:
  // RFC 3986 3.2.2, with the port.
  static constexpr ByteSet host_bytes{"-._~%!$&'()*+,;=:[]"};

  // Setting bit 5 turns no byte of a token into a letter or a hyphen, except a capital.
  template <std::size_t Size>
  static bool is_named(std::string_view name, const char (&lower_case)[Size]) {
    if (name.size() != Size - 1) {
      return false;
    }
    unsigned difference = 0;
    for (std::size_t index = 0; index < Size - 1; ++index) {
      difference |= static_cast<unsigned char>((name[index] | 0x20) ^ lower_case[index]);
    }
    return difference == 0;
  }

  bool keeps_alive() const { return !asks_to_close_ && (!head_.is_http_1_0 || asks_to_keep_); }

  Parsed read_other_version(std::string_view rest);
  Parsed read_other_target();
  void read_connection(std::string_view options);
  void read_content_length(std::string_view digits);
  void read_transfer_encoding(std::string_view codings);
  void read_expect(std::string_view expectation);
  Parsed finish_unusual();
  Parsed check_framing();

  Head& head_;
  Refusal& refusal_;
  unsigned host_count_ = 0;
  bool is_host_valid_ = true;
  bool asks_to_close_ = false;
  bool asks_to_keep_ = false;
  bool has_content_length_ = false;
  bool has_transfer_encoding_ = false;
  bool has_other_coding_ = false;
};

}  // namespace gyre::http
