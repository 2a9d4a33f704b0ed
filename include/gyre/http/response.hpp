// What a Cmd returns to choose its status, headers or content type.
#pragma once

#include <string>
#include <vector>

#include <gyre/app/exchange.hpp>
#include <gyre/reflect/json.hpp>

namespace gyre::http {

struct Header {
  std::string name;
  std::string value;
};

/// A status outside 200 to 599, a header that is malformed or holds a line break, or one of those
/// that Gyre writes (Connection, Content-Length, Content-Type, Date, Transfer-Encoding) is an
/// error.
struct Response {
  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::vector<Header> headers = {};
  /// Not sent with 204, 205 or 304, or in answer to HEAD.
  std::string body = {};

  template <class T>
  static Response json(int status, const T& value) {
    return {.status = status, .content_type = "application/json", .body = to_json(value)};
  }

  /// By default the client follows it with a GET. Bytes that a URL cannot hold are escaped.
  static Response redirect(std::string_view location, int status = 303);

  static constexpr std::string_view family = "http";
  void send_to(Exchange& exchange) const;
};

}  // namespace gyre::http
