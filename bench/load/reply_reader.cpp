#include "load/reply_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "wire/number.hpp"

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

// Empty if it has not all come.
std::string_view head_of(std::string_view input) {
  const std::size_t end = input.find(head_end);
  if (end == std::string_view::npos && input.size() > largest_head) {
    reject("has a head that does not end", input);
  }
  return input.substr(0, end == std::string_view::npos ? 0 : end + head_end.size());
}

// Nothing if the body is chunked.
std::optional<std::size_t> body_size_of(std::string_view head) {
  constexpr std::string_view length_name = "content-length:";
  if (!head.starts_with("HTTP/1.1 200 ")) {
    reject("is not a 200", head);
  }
  std::optional<std::size_t> size;
  int framings = 0;
  std::string_view rest = head.substr(head.find(line_end) + line_end.size());
  while (rest != line_end) {
    std::string_view line = rest.substr(0, rest.find(line_end));
    rest.remove_prefix(line.size() + line_end.size());
    if (!line.contains(':')) {
      reject("has a header without a colon", head);
    }
    if (is_named(line, "transfer-encoding:")) {
      ++framings;
      if (!line.ends_with(": chunked")) {
        reject("has an unknown Transfer-Encoding", head);
      }
    }
    if (is_named(line, length_name)) {
      ++framings;
      line.remove_prefix(std::min(line.find_first_not_of(' ', length_name.size()), line.size()));
      size = parse_number(line);
      if (!size) {
        reject("has a bad Content-Length", head);
      }
    }
  }
  if (framings != 1) {
    reject("is not framed by one Content-Length or by chunks", head);
  }
  return size;
}

}  // namespace

std::optional<std::string_view> ReplyReader::take(std::string_view& input) {
  if (known_head_.empty() || !input.starts_with(known_head_)) {
    const std::string_view head = head_of(input);
    if (head.empty()) {
      return std::nullopt;
    }
    known_body_size_ = body_size_of(head);
    known_head_ = head;
  }
  if (!known_body_size_) {
    return take_chunks(input);
  }
  if (input.size() - known_head_.size() < *known_body_size_) {
    return std::nullopt;
  }
  const std::string_view body = input.substr(known_head_.size(), *known_body_size_);
  input.remove_prefix(known_head_.size() + body.size());
  return body;
}

std::optional<std::string_view> ReplyReader::take_chunks(std::string_view& input) {
  std::string_view rest = input.substr(known_head_.size());
  BodyReader body(std::nullopt);
  joined_chunks_.clear();
  for (std::string_view piece; !(piece = body.take_piece(rest)).empty();) {
    joined_chunks_ += piece;
  }
  if (!body.has_ended()) {
    return std::nullopt;
  }
  input = rest;
  return joined_chunks_;
}

bool DownloadReader::take(std::string_view& input, std::size_t size) {
  if (!body_) {
    const std::string_view head = head_of(input);
    if (head.empty()) {
      return false;
    }
    body_.emplace(body_size_of(head));
    input.remove_prefix(head.size());
  }
  for (std::string_view piece; !(piece = body_->take_piece(input)).empty();) {
    // Comparing it with itself, one byte on, checks every byte at the speed of memcmp.
    if (piece.front() != '0' || !piece.starts_with(piece.substr(1))) {
      reject("has a byte other than '0'", piece);
    }
    received_ += piece.size();
  }
  if (!body_->has_ended()) {
    return false;
  }
  if (received_ != size) {
    throw std::runtime_error(fmt::format("a reply has {} bytes instead of {}", received_, size));
  }
  *this = {};
  return true;
}

}  // namespace bench
