#include "http/multipart_decoder.hpp"

#include <cstring>

#include <gyre/core/error.hpp>

#include "http/syntax.hpp"
#include "net/percent.hpp"

namespace gyre::http {
namespace {

using Kind = MultipartEvent::Kind;

// Browsers write a quote as %22 and leave a backslash as it is; older clients escape both.
std::string take_quoted(std::string_view& rest) {
  std::string text;
  for (rest.remove_prefix(1); !rest.empty() && rest.front() != '"'; rest.remove_prefix(1)) {
    if (rest.starts_with("%22")) {
      rest.remove_prefix(2);
      text += '"';
      continue;
    }
    if (rest.starts_with(R"(\")") || rest.starts_with(R"(\\)")) {
      rest.remove_prefix(1);
    }
    text += rest.front();
  }
  take_until(rest, ';');
  return text;
}

// In a header's value such as `form-data; name="a"; filename=b`.
std::optional<std::string> find_parameter(std::string_view rest, std::string_view wanted) {
  take_until(rest, ';');
  while (!rest.empty()) {
    const std::size_t end = rest.find_first_of("=;");
    if (end == std::string_view::npos || rest[end] == ';') {
      take_until(rest, ';');
      continue;
    }
    const std::string_view name = trim(take_until(rest, '='));
    rest = trim(rest);
    std::string value =
        rest.starts_with('"') ? take_quoted(rest) : std::string(trim(take_until(rest, ';')));
    if (equals_ignoring_case(name, wanted)) {
      return value;
    }
  }
  return std::nullopt;
}

// RFC 7578 4.2 forbids filename*, but .NET sends it, and only there spells a name exactly.
std::optional<std::string> find_filename(std::string_view disposition) {
  std::optional<std::string> name = find_parameter(disposition, "filename");
  const std::string extended = find_parameter(disposition, "filename*").value_or("");
  if (std::string_view rest = extended; equals_ignoring_case(take_until(rest, '\''), "utf-8")) {
    take_until(rest, '\'');
    std::string scratch;
    name = net::percent_decode(rest, net::Plus::is_itself, scratch);
  }
  if (name) {
    name->erase(0, name->find_last_of("/\\") + 1);
    std::erase_if(*name, [](char byte) { return is_control(byte) || byte == '\t'; });
    if (name == "." || name == "..") {
      name->clear();
    }
  }
  return name;
}

// How much of `text` lies before the delimiter, or before what may turn out to be its start.
std::size_t size_before(std::string_view text, std::string_view delimiter) {
  if (const void* found = memmem(text.begin(), text.size(), delimiter.begin(), delimiter.size())) {
    return static_cast<const char*>(found) - text.data();
  }
  const std::size_t tail = text.size() - std::min(text.size(), delimiter.size());
  const std::size_t last = text.substr(tail).rfind('\r');
  const bool may_start =
      last != std::string_view::npos && delimiter.starts_with(text.substr(tail + last));
  return may_start ? tail + last : text.size();
}

}  // namespace

MultipartDecoder::MultipartDecoder(std::string_view content_type) {
  if (!equals_ignoring_case(media_type(content_type), "multipart/form-data")) {
    throw Error(Code::unsupported_format, "send the body as multipart/form-data");
  }
  // RFC 2046 5.1.1.
  const std::string boundary = find_parameter(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > 70) {
    throw Error(Code::invalid_argument, "Content-Type needs a boundary of 1 to 70 characters");
  }
  delimiter_ = "\r\n--" + boundary;
}

net::Decoded<MultipartEvent> MultipartDecoder::decode(std::span<char> input) {
  std::string_view rest(input.data(), input.size());
  Progress progress = Progress::goes_on;
  while (progress == Progress::goes_on && !rest.empty()) {
    if (state_ == State::data || state_ == State::preamble) {
      progress = read_data(rest);
    } else if (state_ == State::start) {
      progress = read_start(rest);
    } else if (state_ == State::after_boundary) {
      progress = read_after_boundary(rest);
    } else if (state_ == State::headers) {
      progress = read_header(rest);
    } else {
      rest = {};
    }
  }
  return {input.size() - rest.size(), progress == Progress::has_event ? &event_ : nullptr};
}

MultipartDecoder::Progress MultipartDecoder::give(Kind kind, std::string_view bytes) {
  state_ = kind == Kind::part || kind == Kind::data ? State::data : State::over;
  event_.kind = kind;
  event_.bytes = bytes;
  return Progress::has_event;
}

void MultipartDecoder::pass_boundary() {
  state_ = State::after_boundary;
  head_room_ = max_head;
}

// The first boundary needs no line break before it.
MultipartDecoder::Progress MultipartDecoder::read_start(std::string_view& rest) {
  const std::string_view first = std::string_view(delimiter_).substr(2);
  if (rest.starts_with(first)) {
    rest.remove_prefix(first.size());
    pass_boundary();
  } else if (first.starts_with(rest)) {
    return Progress::needs_input;
  } else {
    state_ = State::preamble;
  }
  return Progress::goes_on;
}

MultipartDecoder::Progress MultipartDecoder::read_data(std::string_view& rest) {
  const std::string_view data = rest.substr(0, size_before(rest, delimiter_));
  rest.remove_prefix(data.size());
  if (!data.empty() && state_ == State::data) {
    return give(Kind::data, data);
  }
  if (!rest.starts_with(delimiter_)) {
    return Progress::needs_input;
  }
  rest.remove_prefix(delimiter_.size());
  pass_boundary();
  return Progress::goes_on;
}

// Gives `goes_on` with a line, without its CRLF.
MultipartDecoder::Progress MultipartDecoder::take_line(std::string_view& rest,
                                                       std::string_view& line) {
  const std::size_t end = rest.substr(0, head_room_).find("\r\n");
  if (end == std::string_view::npos) {
    return rest.size() < head_room_ ? Progress::needs_input
                                    : give(Kind::refusal, "a part's headers are longer than 8 KiB");
  }
  line = rest.substr(0, end);
  rest.remove_prefix(end + 2);
  head_room_ -= end + 2;
  return std::ranges::any_of(line, is_control)
             ? give(Kind::refusal, "a part's header holds a control character")
             : Progress::goes_on;
}

MultipartDecoder::Progress MultipartDecoder::read_after_boundary(std::string_view& rest) {
  if (rest.starts_with("--")) {
    rest.remove_prefix(2);
    return give(Kind::end);
  }
  std::string_view line;
  if (const Progress progress = take_line(rest, line); progress != Progress::goes_on) {
    return progress;
  }
  if (!trim(line).empty()) {
    return give(Kind::refusal, "a part holds the boundary");
  }
  if (++part_count_ > max_parts) {
    return give(Kind::refusal, "the form has more than 10000 parts");
  }
  state_ = State::headers;
  event_.part = {};
  has_name_ = false;
  return Progress::goes_on;
}

MultipartDecoder::Progress MultipartDecoder::read_header(std::string_view& rest) {
  std::string_view line;
  if (const Progress progress = take_line(rest, line); progress != Progress::goes_on) {
    return progress;
  }
  if (line.empty()) {
    return has_name_ ? give(Kind::part)
                     : give(Kind::refusal, "a part has no Content-Disposition with a name");
  }
  if (!line.contains(':')) {
    return give(Kind::refusal, "a part's header has no colon");
  }
  const std::string_view name = take_until(line, ':');
  if (equals_ignoring_case(name, "content-type")) {
    event_.part.content_type = trim(line);
  } else if (equals_ignoring_case(name, "content-disposition")) {
    const std::optional<std::string> field = find_parameter(line, "name");
    has_name_ = field.has_value();
    event_.part.name = field.value_or("");
    event_.part.filename = find_filename(line);
  }
  return Progress::goes_on;
}

}  // namespace gyre::http
