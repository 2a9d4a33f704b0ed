#include "http/head_rules.hpp"

#include <charconv>
#include <utility>

namespace gyre::http {

namespace {

// In `shape`, "#" stands for a digit.
Parsed match_start(std::string_view text, std::string_view shape) {
  for (std::size_t index = 0; index < shape.size(); ++index) {
    if (index == text.size()) {
      return Parsed::incomplete;
    }
    const char byte = text[index];
    if (shape[index] == '#' ? (byte < '0' || byte > '9') : byte != shape[index]) {
      return Parsed::refused;
    }
  }
  return Parsed::complete;
}

}  // namespace

// RFC 9112 4. Some servers leave out the space before an empty reason.
Parsed HeadRules::read_status(std::string_view rest, int& status) {
  constexpr std::string_view shape = "HTTP/1.# ###";
  const Parsed matched = match_start(rest, shape);
  if (matched == Parsed::incomplete ||
      (matched == Parsed::complete && rest.size() == shape.size())) {
    return Parsed::incomplete;
  }
  if (matched == Parsed::complete) {
    head_.is_http_1_0 = rest[shape.find('#')] == '0';
    std::from_chars(&rest[shape.size() - 3], &rest[shape.size()], status);
    if (status >= 100 && (rest[shape.size()] == ' ' || rest[shape.size()] == '\r')) {
      return Parsed::complete;
    }
  }
  return refuse(400, R"(it does not start with "HTTP/1.1" and a status)");
}

Parsed HeadRules::read_other_version(std::string_view rest) {
  constexpr std::string_view shape = " HTTP/#.#\r\n";
  if (const Parsed matched = match_start(rest, shape); matched != Parsed::complete) {
    return matched == Parsed::incomplete
               ? matched
               : refuse(400, R"(the target is not followed by " HTTP/1.1" and CRLF)");
  }
  if (rest[shape.find('#')] != '1') {
    return refuse(505, "this server speaks HTTP/1.0 and HTTP/1.1");
  }
  // A later minor version is served as the latest that we know (RFC 9110 6.2).
  head_.is_http_1_0 = rest[shape.rfind('#')] == '0';
  return Parsed::complete;
}

// RFC 9112 3.2.2 to 3.2.4.
Parsed HeadRules::read_other_target() {
  if (head_.method == "CONNECT") {
    return refuse(501, "this server is not a proxy");
  }
  if (head_.path == "*" && head_.method == "OPTIONS") {
    return Parsed::complete;
  }
  std::string_view rest = head_.path;
  const std::string_view scheme = take_until(rest, ':');
  if ((equals_ignoring_case(scheme, "http") || equals_ignoring_case(scheme, "https")) &&
      rest.starts_with("//")) {
    rest.remove_prefix(2);
    const std::string_view authority = rest.substr(0, rest.find('/'));
    if (!authority.empty() && host_bytes.contains_all(authority)) {
      head_.path = rest.size() > authority.size() ? rest.substr(authority.size()) : "/";
      return Parsed::complete;
    }
  }
  return refuse(400, "the target is neither a path nor an http URL");
}

void HeadRules::read_connection(std::string_view options) {
  while (!options.empty()) {
    const std::string_view option = trim(take_until(options, ','));
    asks_to_close_ |= equals_ignoring_case(option, "close");
    asks_to_keep_ |= equals_ignoring_case(option, "keep-alive");
  }
}

void HeadRules::read_content_length(std::string_view digits) {
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), head_.content_length);
  if (std::exchange(has_content_length_, true)) {
    refuse(400, "Content-Length is given twice");
  } else if (digits.empty() || end != digits.end()) {
    refuse(400, "Content-Length is not a plain number");
  } else if (problem != std::errc{}) {
    refuse(413, "the body is too large");
  }
}

void HeadRules::read_transfer_encoding(std::string_view codings) {
  if (std::exchange(has_transfer_encoding_, true)) {
    refuse(400, "Transfer-Encoding is given twice");
  }
  const std::size_t comma = codings.rfind(',');
  head_.is_chunked = equals_ignoring_case(trim(codings.substr(comma + 1)), "chunked");
  has_other_coding_ = comma != std::string_view::npos;
}

// RFC 9110 10.1.1.
void HeadRules::read_expect(std::string_view expectation) {
  if (equals_ignoring_case(expectation, "100-continue")) {
    head_.expects_continue = !head_.is_http_1_0;
  } else if (!expectation.empty()) {
    refuse(417, "the only expectation that can be met is 100-continue");
  }
}

// RFC 9112 3.2.
Parsed HeadRules::finish_unusual() {
  if (host_count_ > 1 || !is_host_valid_ || (host_count_ == 0 && !head_.is_http_1_0)) {
    refuse(400, "the request needs exactly one valid Host header");
  }
  return check_framing();
}

// RFC 9112 6.1 and 6.3.
Parsed HeadRules::check_framing() {
  if (has_transfer_encoding_) {
    if (has_content_length_) {
      refuse(400, "Content-Length and Transfer-Encoding are both given");
    } else if (head_.is_http_1_0) {
      refuse(400, "HTTP/1.0 has no Transfer-Encoding");
    } else if (!head_.is_chunked) {
      refuse(400, "Transfer-Encoding does not end in chunked");
    } else if (has_other_coding_) {
      refuse(501, "the only transfer coding supported is a single chunked");
    }
  }
  return refusal_.status == 0 ? Parsed::complete : Parsed::refused;
}

}  // namespace gyre::http
