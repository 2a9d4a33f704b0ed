// The exchange that the load generator and the floor agree on.
#pragma once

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

}  // namespace bench
