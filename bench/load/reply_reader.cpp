#include "load/reply_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>

namespace bench {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::string_view head_end = "\r\n\r\n";
constexpr std::size_t largest_head = 8192;

[[noreturn]] void reject(std::string_view reason, std::string_view head) {
  throw std::runtime_error(fmt::format("a reply {}:\n{}", reason, head.substr(0, 512)));
}

bool is_named(std::string_view line, std::string_view name) {
  return std::ranges::equal(line.substr(0, name.size()), name, {},
                            [](unsigned char letter) { return std::tolower(letter); });
}

std::size_t body_size_of(std::string_view head) {
  constexpr std::string_view length_name = "content-length:";
  if (!head.starts_with("HTTP/1.1 200 ")) {
    reject("is not a 200", head);
  }
  std::optional<std::size_t> size;
  std::string_view rest = head.substr(head.find(line_end) + line_end.size());
  while (rest != line_end) {
    std::string_view line = rest.substr(0, rest.find(line_end));
    rest.remove_prefix(line.size() + line_end.size());
    if (!line.contains(':')) {
      reject("has a header without a colon", head);
    }
    if (is_named(line, "transfer-encoding:") || (size && is_named(line, length_name))) {
      reject("is not framed by one Content-Length", head);
    }
    if (is_named(line, length_name)) {
      line.remove_prefix(std::min(line.find_first_not_of(' ', length_name.size()), line.size()));
      size = parse_number(line);
      if (!size) {
        reject("has a bad Content-Length", head);
      }
    }
  }
  if (!size) {
    reject("has no Content-Length", head);
  }
  return *size;
}

}  // namespace

std::optional<std::size_t> parse_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<std::string_view> ReplyReader::take(std::string_view& input) {
  if (known_head_.empty() || !input.starts_with(known_head_)) {
    const std::size_t end = input.find(head_end);
    if (end == std::string_view::npos) {
      if (input.size() > largest_head) {
        reject("has a head that does not end", input);
      }
      return std::nullopt;
    }
    const std::string_view head = input.substr(0, end + head_end.size());
    known_body_size_ = body_size_of(head);
    known_head_ = head;
  }
  if (input.size() - known_head_.size() < known_body_size_) {
    return std::nullopt;
  }
  const std::string_view body = input.substr(known_head_.size(), known_body_size_);
  input.remove_prefix(known_head_.size() + known_body_size_);
  return body;
}

}  // namespace bench
