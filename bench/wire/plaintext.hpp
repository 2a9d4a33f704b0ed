// The exchange that the load generator and the benchmark's own servers agree on.
#pragma once

#include <array>
#include <ctime>
#include <string>
#include <string_view>

namespace bench {

inline constexpr std::string_view plaintext_path = "/plaintext";
inline constexpr std::string_view plaintext_body = "Hello, World!";

/// A request without a body, with the headers that curl sends. Each of `more_headers` ends in CRLF.
inline std::string format_request(std::string_view method, std::string_view path,
                                  std::string_view more_headers = {}) {
  return std::string(method)
      .append(" ")
      .append(path)
      .append(" HTTP/1.1\r\nHost: localhost\r\nUser-Agent: gyre-load\r\nAccept: */*\r\n")
      .append(more_headers)
      .append("\r\n");
}

/// A 200 with the headers that Gyre sends.
inline std::string format_reply(std::string_view body) {
  const std::time_t now = std::time(nullptr);
  std::tm fields{};
  std::array<char, 64> date{};
  std::strftime(date.data(), date.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &fields));
  return std::string("HTTP/1.1 200 OK\r\nDate: ")
      .append(date.data())
      .append("\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: ")
      .append(std::to_string(body.size()))
      .append("\r\n\r\n")
      .append(body);
}

}  // namespace bench
