#include "redis/resp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "reflect/wording.hpp"

namespace gyre::redis {
namespace {

using Kind = Value::Kind;

constexpr std::size_t longest_line = std::size_t{64} * 1024;
constexpr std::size_t verbatim_prefix = 4;

[[noreturn]] void refuse(std::string_view problem) {
  throw gyre::Error(Code::invalid_argument, fmt::format("malformed RESP: {}", problem));
}

std::int64_t to_integer(std::string_view digits) {
  digits.remove_prefix(digits.starts_with('+') ? 1 : 0);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) {
    refuse("expected a number");
  }
  return number;
}

struct Parsed {
  Element element = {};
  /// 0 if it is not whole.
  std::size_t size = 0;
  bool is_attribute = false;
};

Parsed parse_blob(std::string_view input, std::size_t head, std::int64_t length, std::size_t most) {
  if (length == -1 && input[0] == '$') {
    return {{}, head};
  }
  if (length < (input[0] == '=' ? std::int64_t{verbatim_prefix} : 0)) {
    refuse("a length is too small");
  }
  const auto size = static_cast<std::size_t>(length);
  if (size > most) {
    throw gyre::Error(Code::too_large, fmt::format("a message is larger than {} bytes", most));
  }
  if (input.size() < head + size + 2) {
    return {};
  }
  if (input[head + size] != '\r' || input[head + size + 1] != '\n') {
    refuse("a string is longer than its length");
  }
  const std::string_view text =
      input.substr(head, size).substr(input[0] == '=' ? verbatim_prefix : 0);
  return {{input[0] == '!' ? Kind::error : Kind::string, text}, head + size + 2};
}

Parsed parse_aggregate(char type, std::size_t head, std::int64_t count) {
  if (count == -1 && type == '*') {
    return {{}, head};
  }
  if (count < 0 || count >= INT32_MAX) {
    refuse("a count is out of range");
  }
  const bool has_pairs = type == '%' || type == '|';
  const Kind kind = has_pairs     ? Kind::map
                    : type == '*' ? Kind::array
                    : type == '~' ? Kind::set
                                  : Kind::push;
  return {{kind, {}, has_pairs ? 2 * count : count}, head, type == '|'};
}

Parsed parse(std::string_view input, std::size_t most = SIZE_MAX) {
  const std::size_t line_end = input.substr(0, longest_line).find('\n');
  if (line_end == std::string_view::npos) {
    if (input.size() >= longest_line) {
      refuse("a line is too long");
    }
    return {};
  }
  if (line_end < 2 || input[line_end - 1] != '\r') {
    refuse("a line does not end in CR LF");
  }
  const std::string_view line = input.substr(1, line_end - 2);
  const std::size_t head = line_end + 1;
  switch (input[0]) {
    case '$':
    case '=':
    case '!':
      return parse_blob(input, head, to_integer(line), most);
    case '*':
    case '%':
    case '~':
    case '>':
    case '|':
      return parse_aggregate(input[0], head, to_integer(line));
    case '+':
      return {{Kind::status, line}, head};
    case '-':
      return {{Kind::error, line}, head};
    case ':':
      return {{Kind::integer, {}, to_integer(line)}, head};
    case ',':
      return {{Kind::real, line}, head};
    case '(':
      return {{Kind::string, line}, head};
    case '#':
      return {{Kind::boolean, {}, line == "t" ? 1 : 0}, head};
    case '_':
      return {{}, head};
    default:
      refuse(fmt::format("a message starts with {}", reflect::quote(input.substr(0, 1))));
  }
}

// A line break would end the line early, and start a reply of the text's own making.
void write_line(char type, std::string text, Buffer& out) {
  text.resize(std::min(text.size(), longest_line - 3));
  std::ranges::replace_if(text, [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
  out.push_back(type);
  out.append(text);
  out.append("\r\n");
}

}  // namespace

std::size_t Scanner::scan(std::string_view input) {
  while (true) {
    const Parsed parsed = parse(input.substr(offset_), max_size_);
    if (parsed.size == 0) {
      return 0;
    }
    offset_ += parsed.size;
    if (offset_ > max_size_ || ++elements_ > max_elements_) {
      throw gyre::Error(Code::too_large, "a message is too large");
    }
    // An attribute counts as holding the value that it describes.
    const std::int64_t inner =
        parsed.element.is_aggregate() ? parsed.element.number + (parsed.is_attribute ? 1 : 0) : 0;
    if (inner > 0) {
      if (depth_ == deepest) {
        refuse("it is nested too deep");
      }
      lacking_[depth_++] = static_cast<std::uint32_t>(inner);
      continue;
    }
    while (depth_ > 0 && --lacking_[depth_ - 1] == 0) {
      --depth_;
    }
    if (depth_ == 0) {
      elements_ = 0;
      return std::exchange(offset_, 0);
    }
  }
}

Element Reader::next() {
  const Parsed parsed = parse(rest_);
  rest_.remove_prefix(parsed.size);
  if (!parsed.is_attribute) {
    return parsed.element;
  }
  for (std::int64_t index = 0; index < parsed.element.number; ++index) {
    skip();
  }
  return next();
}

void Reader::skip() {
  for (std::int64_t left = 1; left > 0; --left) {
    const Element element = next();
    left += element.is_aggregate() ? element.number : 0;
  }
}

Value Reader::read_value() {
  const Element element = next();
  if (!element.is_aggregate()) {
    return {element.kind, std::string(element.text), element.number};
  }
  Value value{element.kind};
  value.items.reserve(element.number);
  for (std::int64_t index = 0; index < element.number; ++index) {
    value.items.push_back(read_value());
  }
  return value;
}

void write_head(char type, std::int64_t number, Buffer& out) {
  constexpr std::size_t longest_number = 20;
  char* cursor = out.prepare(longest_number + 3);
  *cursor++ = type;
  cursor = std::to_chars(cursor, cursor + longest_number, number).ptr;
  *cursor++ = '\r';
  *cursor++ = '\n';
  out.commit(cursor);
}

void write_string(std::string_view text, Buffer& out) {
  write_head('$', static_cast<std::int64_t>(text.size()), out);
  out.append(text);
  out.append("\r\n");
}

void write_command(const Command& command, Buffer& out) {
  write_head('*', static_cast<std::int64_t>(command.count()), out);
  out.append(command.body());
}

std::optional<Value> Resp::decode(std::string_view& input) {
  const std::size_t size = scanner.scan(input);
  if (size == 0) {
    return std::nullopt;
  }
  Reader reader(input.substr(0, size));
  input.remove_prefix(size);
  return reader.read_value();
}

void Resp::encode(const Value& message, Buffer& wire) const {
  const auto count = static_cast<std::int64_t>(message.items.size());
  switch (message.kind) {
    case Kind::null:
      // Clients of either version take this one.
      return wire.append("$-1\r\n");
    case Kind::status:
      return write_line('+', message.text, wire);
    case Kind::error:
      return write_line('-', message.text, wire);
    case Kind::real:
      return write_line(',', message.text, wire);
    case Kind::boolean:
      return write_line('#', message.integer != 0 ? "t" : "f", wire);
    case Kind::string:
      return write_string(message.text, wire);
    case Kind::integer:
      return write_head(':', message.integer, wire);
    case Kind::map:
      write_head('%', count / 2, wire);
      break;
    default:
      write_head(message.kind == Kind::array ? '*'
                 : message.kind == Kind::set ? '~'
                                             : '>',
                 count, wire);
  }
  for (const Value& item : message.items) {
    encode(item, wire);
  }
}

}  // namespace gyre::redis
