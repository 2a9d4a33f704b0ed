#include "nats/codec.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "http/syntax.hpp"

namespace gyre::nats {
namespace {

using http::equals_ignoring_case;
using http::take_until;
using http::trim;
using Kind = Utterance::Kind;

// An info lists a cluster's addresses. No server allows a payload above 64 MiB.
constexpr std::size_t longest_line = std::size_t{64} << 10;
constexpr std::size_t longest_message = std::size_t{65} << 20;
constexpr std::string_view version = "NATS/1.0";

template <class Number>
bool read_number(std::string_view digits, Number& number) {
  return std::from_chars(digits.begin(), digits.end(), number) ==
         std::from_chars_result{digits.end(), {}};
}

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  rest = trim(rest.substr(word.size()));
  return word;
}

// Its publisher has written them, and the server has not checked them. A message with a subject to
// reply to is never the server's own, whatever it says.
void read_headers(std::string_view block, Utterance& message) {
  std::string_view first = take_until(block, '\n');
  message.headers = block;
  if (first.starts_with(version) && message.reply_to.empty()) {
    first = trim(first.substr(version.size()));
    read_number(first.substr(0, 3), message.status);
  }
}

// "SUBJECT SID [REPLY] [HEADER_SIZE] SIZE". Gives how many bytes follow the line.
std::optional<std::size_t> read_announcement(std::string_view line, bool has_headers,
                                             Utterance& message, std::size_t& header_size) {
  std::array<std::string_view, 6> words;
  std::size_t count = 0;
  for (; !line.empty() && count < words.size(); ++count) {
    words[count] = take_word(line);
  }
  const std::size_t least = has_headers ? 4 : 3;
  std::size_t size = 0;
  if ((count != least && count != least + 1) || !read_number(words[1], message.subscription) ||
      !read_number(words[count - 1], size) || size > longest_message ||
      (has_headers && !read_number(words[count - 2], header_size)) || header_size > size) {
    return std::nullopt;
  }
  message.subject = words[0];
  message.reply_to = count > least ? words[2] : "";
  return size;
}

}  // namespace

std::optional<std::string_view> Utterance::header(std::string_view name) const {
  for (std::string_view rest = headers; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    line = line.substr(0, line.find('\r'));
    if (line.contains(':') && equals_ignoring_case(take_until(line, ':'), name)) {
      return trim(line);
    }
  }
  return std::nullopt;
}

net::Decoded<Utterance> Decoder::decode(std::span<const char> input) {
  const std::string_view bytes(input.data(), input.size());
  const std::size_t end = bytes.substr(0, longest_line).find("\r\n");
  utterance_ = {};
  if (end == std::string_view::npos) {
    return bytes.size() < longest_line ? net::Decoded<Utterance>()
                                       : net::Decoded{bytes.size(), &std::as_const(utterance_)};
  }
  std::string_view line = bytes.substr(0, end);
  const std::string_view verb = take_word(line);
  const std::size_t start = end + 2;
  const bool has_headers = equals_ignoring_case(verb, "HMSG");
  if (has_headers || equals_ignoring_case(verb, "MSG")) {
    std::size_t header_size = 0;
    const auto size = read_announcement(line, has_headers, utterance_, header_size);
    if (size && bytes.size() < start + *size + 2) {
      return {};
    }
    if (!size || bytes.substr(start + *size, 2) != "\r\n") {
      return {bytes.size(), &utterance_};
    }
    utterance_.kind = Kind::message;
    utterance_.text = bytes.substr(start + header_size, *size - header_size);
    read_headers(bytes.substr(start, header_size), utterance_);
    return {start + *size + 2, &utterance_};
  }
  constexpr std::pair<std::string_view, Kind> others[] = {{"INFO", Kind::info},
                                                          {"PING", Kind::ping},
                                                          {"PONG", Kind::pong},
                                                          {"+OK", Kind::ok},
                                                          {"-ERR", Kind::error}};
  for (const auto& [name, kind] : others) {
    if (equals_ignoring_case(verb, name)) {
      utterance_ = {kind, line};
    }
  }
  return {start, &utterance_};
}

std::size_t Outgoing::size() const {
  return payload.size() + (headers.empty() ? 0 : version.size() + headers.size() + 4);
}

void write_message(Buffer& out, const Outgoing& message, std::string_view reply_to) {
  const std::string_view gap = reply_to.empty() ? "" : " ";
  if (message.headers.empty()) {
    out.append(fmt::format("PUB {}{}{} {}\r\n", message.subject, gap, reply_to, message.size()));
  } else {
    out.append(fmt::format("HPUB {}{}{} {} {}\r\n{}\r\n{}\r\n", message.subject, gap, reply_to,
                           message.size() - message.payload.size(), message.size(), version,
                           message.headers));
  }
  out.append(message.payload);
  out.append("\r\n");
}

}  // namespace gyre::nats
