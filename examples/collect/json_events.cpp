#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include <gyre/core/error.hpp>
#include <gyre/core/time.hpp>
#include <gyre/reflect/json.hpp>

#include "lines.hpp"
#include "parsing.hpp"

namespace collect {
namespace {

using simdjson::dom::element;

// In 1973. Any time in seconds is below it.
constexpr Time earliest = 100'000'000'000;
constexpr gyre::Duration furthest_ahead = std::chrono::days(1);
constexpr std::string_view blanks = " \t\r\n";

struct TextField {
  std::string_view name;
  std::string_view Event::* member;
  std::size_t longest;
};

constexpr std::array<TextField, 5> text_fields{{{"id", &Event::id, longest_name},
                                                {"visitor", &Event::visitor, longest_name},
                                                {"name", &Event::name, longest_name},
                                                {"page", &Event::page, longest_url},
                                                {"referrer", &Event::referrer, longest_url}}};

simdjson::dom::parser& parser() {
  static simdjson::dom::parser kept;
  return kept;
}

std::optional<Time> read_time(element value) {
  if (double number = 0; value.get(number) == simdjson::SUCCESS) {
    return number >= earliest && number < 1e18 ? std::optional(static_cast<Time>(number))
                                               : std::nullopt;
  }
  try {
    return gyre::from_json<std::chrono::sys_time<gyre::Duration>>(simdjson::minify(value))
        .time_since_epoch()
        .count();
  } catch (const gyre::Error&) {
    return std::nullopt;
  }
}

// An integer stands for its digits, which are kept in `digits`.
Parsed read_event(element value, std::array<std::string, text_fields.size()>& digits) {
  simdjson::dom::object object;
  if (value.get(object) != simdjson::SUCCESS) {
    return std::unexpected("expected an object");
  }
  Event event;
  for (const auto [key, member] : object) {
    const auto* field = std::ranges::find(text_fields, key, &TextField::name);
    if (member.is_null() || (field == text_fields.end() && key != "time")) {
      continue;
    }
    if (field == text_fields.end()) {
      // 0 would stand for no time.
      event.time = std::max<Time>(read_time(member).value_or(0), 1);
    } else if (std::string_view text; member.get(text) == simdjson::SUCCESS) {
      event.*field->member = text;
    } else if (member.is_int64() || member.is_uint64()) {
      event.*field->member = digits.at(field - text_fields.begin()) = simdjson::minify(member);
    } else {
      return std::unexpected(fmt::format("{}: expected a string", key));
    }
  }
  return check(event);
}

void give_event(element value, const OnParsed& take) {
  std::array<std::string, text_fields.size()> digits;
  take(read_event(value, digits));
}

// Short, since a reply may have one for each of 100,000 lines.
std::string explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR:
      return "it is not UTF-8";
    case simdjson::STRING_ERROR:
      return "a string has a bad escape, or half of a surrogate pair";
    case simdjson::NUMBER_ERROR:
      return "a number is malformed, or too large";
    default:
      return "it is not JSON";
  }
}

// The elements of an array that is not all good JSON. Nothing unless its brackets and quotes pair.
std::optional<std::vector<std::string_view>> split_array(std::string_view text) {
  std::vector<std::string_view> elements;
  std::size_t depth = 0;
  std::size_t start = 1;
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (is_quoted) {
      is_quoted = byte != '"';
      at += byte == '\\' ? 1 : 0;
      continue;
    }
    is_quoted = byte == '"';
    depth += byte == '[' || byte == '{' ? 1 : 0;
    depth -= byte == ']' || byte == '}' ? 1 : 0;
    if (depth == 0 || (depth == 1 && byte == ',')) {
      elements.push_back(text.substr(start, at - start));
      start = at + 1;
    }
    if (depth == 0 || elements.size() > most_in_batch) {
      const bool is_whole =
          depth > 0 || text.find_first_not_of(blanks, start) == std::string_view::npos;
      return is_whole ? std::optional(elements) : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

Parsed check(const Event& event) {
  for (const TextField& field : text_fields) {
    if ((event.*field.member).size() > field.longest) {
      return std::unexpected(fmt::format("{}: is longer than {} bytes", field.name, field.longest));
    }
  }
  if (event.page.empty() && event.name.empty()) {
    return std::unexpected("it needs a page or a name");
  }
  if (event.time != 0 && event.time < earliest) {
    return std::unexpected(
        R"(time: expected milliseconds since 1970, or the form "2024-05-01T12:00:00Z", after 1973)");
  }
  if (event.time != 0 && event.time > time_now() + furthest_ahead.count()) {
    return std::unexpected("time: is more than a day ahead");
  }
  return event;
}

void parse_event(std::string_view json, const OnParsed& take) {
  element value;
  if (const auto error = parser().parse(json.data(), json.size()).get(value)) {
    take(std::unexpected(explain(error)));
  } else {
    give_event(value, take);
  }
}

void parse_batch(std::string_view body, const OnParsed& take) {
  body = skip_mark(body);
  body.remove_prefix(std::min(body.size(), body.find_first_not_of(blanks)));
  if (body.empty()) {
    throw gyre::Error(gyre::Code::invalid_argument, "the body is empty");
  }

  element whole;
  const auto error = parser().parse(body.data(), body.size()).get(whole);
  if (simdjson::dom::array all; error == simdjson::SUCCESS && whole.get(all) == simdjson::SUCCESS) {
    for (const element each : all) {
      give_event(each, take);
    }
  } else if (error == simdjson::SUCCESS) {
    give_event(whole, take);
  } else if (body.starts_with('[')) {
    const auto elements = split_array(body);
    if (!elements) {
      throw gyre::Error(gyre::Code::invalid_argument,
                        fmt::format("the body is not JSON: {}", simdjson::error_message(error)));
    }
    for (const std::string_view each : *elements) {
      parse_event(each, take);
    }
  } else {
    for (Lines lines; const auto line = lines.next(body);) {
      parse_event(*line, take);
    }
  }
}

}  // namespace collect
