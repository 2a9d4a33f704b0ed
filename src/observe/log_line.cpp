#include "observe/log_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>
#include <vector>

#include "reflect/timestamp.hpp"
#include "reflect/wording.hpp"

namespace gyre::log {
namespace {

// Sizes after escaping. One long value leaves room for the fields that follow it.
constexpr std::size_t longest_name = 128;
constexpr std::size_t longest_text = longest_line / 2 - 1024;

/// Escaped and without quotes. It ends in "..." if it would take more than `room`.
std::string escape(std::string_view text, std::size_t room) {
  for (std::size_t kept = room;; kept /= 2) {
    std::string escaped = reflect::excerpt(text, kept);
    if (escaped.size() <= room + 3) {
      return escaped;
    }
  }
}

/// In the text format, quotes are needed only where a reader could mistake the value's end.
std::string format_text(std::string_view text, std::size_t room, Format format) {
  std::string escaped = escape(text, room);
  const bool is_bare =
      format == Format::text && !text.empty() && escaped.find_first_of(" =\\") == escaped.npos;
  return is_bare ? escaped : '"' + escaped + '"';
}

/// Outside quotes, a quote needs no backslash, and errors are full of them.
std::string unescape_quotes(std::string_view escaped) {
  std::string text;
  for (const char letter : escaped) {
    if (letter == '"') {
      text.pop_back();
    }
    text += letter;
  }
  return text;
}

std::string format_lines(std::string_view lines, Format format) {
  constexpr std::size_t longest_part = 512;
  constexpr std::string_view indent = "\n    ";
  std::vector<std::string> parts;
  std::size_t size = 0;
  while (!lines.empty()) {
    size += parts.emplace_back(escape(reflect::take_until(lines, '\n'), longest_part)).size() +
            indent.size();
  }
  // Both ends of a stack matter most.
  std::size_t first = parts.size() / 2;
  std::size_t end = first;
  while (size > longest_text) {
    size -= parts[first > parts.size() - end ? --first : end++].size() + indent.size();
  }
  if (first < end) {
    parts[first] = "...";
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(first) + 1,
                parts.begin() + static_cast<std::ptrdiff_t>(end));
  }
  std::string all;
  for (const std::string& part : parts) {
    all += format == Format::text ? std::string(indent) + unescape_quotes(part)
                                  : fmt::format(R"({}"{}")", all.empty() ? "" : ",", part);
  }
  return format == Format::text ? all : "[" + all + "]";
}

std::string format_value(const Field& field, Format format) {
  switch (field.kind) {
    case Field::Kind::text:
      return format_text(field.text, longest_text, format);
    case Field::Kind::lines:
      return format_lines(field.text, format);
    case Field::Kind::boolean:
      return field.boolean ? "true" : "false";
    case Field::Kind::integer:
      return fmt::format("{}", field.integer);
    case Field::Kind::natural:
      return fmt::format("{}", field.natural);
    case Field::Kind::floating: {
      const std::string number = fmt::format("{}", field.floating);
      return std::isfinite(field.floating) ? number : format_text(number, longest_name, format);
    }
    case Field::Kind::duration:
      return format_text(to_text(field.duration), longest_name, format);
  }
  std::unreachable();
}

std::string format_field(const Field& field, Format format) {
  if (field.kind == Field::Kind::lines && (field.text.empty() || format == Format::text)) {
    return format_lines(field.text, Format::text);
  }
  if (format == Format::text) {
    return fmt::format(" {}={}", format_text(field.key, longest_name, format),
                       format_value(field, format));
  }
  constexpr std::string_view taken[] = {"time", "level", "message", "process", "pid"};
  const bool is_taken = std::ranges::find(taken, field.key) != std::end(taken);
  return fmt::format(R"(,"{}{}":{})", is_taken ? "field_" : "", escape(field.key, longest_name),
                     format_value(field, format));
}

std::string format_head(const Entry& entry, Format format) {
  using namespace std::chrono;
  constexpr std::string_view level_names[] = {"debug", "info", "warning", "error"};
  const std::string_view level = level_names[std::to_underlying(entry.level)];
  const nanoseconds now = floor<milliseconds>(system_clock::now().time_since_epoch());
  const std::string time = reflect::format_timestamp(now.count(), 3).value_or("");
  const std::string process = escape(entry.process, longest_name);
  const std::string message = escape(entry.message, longest_text);
  if (format == Format::text) {
    return fmt::format("{} {:7} {}[{}]: {}", time, level, process, ::getpid(),
                       unescape_quotes(message));
  }
  return fmt::format(R"({{"time":"{}","level":"{}","message":"{}","process":"{}","pid":{})", time,
                     level, message, process, ::getpid());
}

}  // namespace

std::string format_fields(const Entry& entry, Format format, std::size_t room) {
  const auto is_trace_id = [](const Field& field) { return field.key == "trace_id"; };
  std::string all;
  if (!entry.trace_id.empty() && std::ranges::none_of(entry.fields, is_trace_id)) {
    all = format_field({"trace_id", entry.trace_id}, format);
  }
  std::string below;
  for (const Field& field : entry.fields) {
    const std::string text = format_field(field, format);
    if (all.size() + below.size() + text.size() > room) {
      all += format_field({"truncated", true}, format);
      break;
    }
    (field.kind == Field::Kind::lines ? below : all) += text;
  }
  return all + below;
}

std::string format_line(const Entry& entry, Format format) {
  constexpr std::size_t room_for_ending = 32;
  const std::string head = format_head(entry, format);
  return head + format_fields(entry, format, longest_line - head.size() - room_for_ending) +
         (format == Format::text ? "\n" : "}\n");
}

}  // namespace gyre::log
