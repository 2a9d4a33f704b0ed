#include "reflect/scalar.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <utility>

#include <gyre/reflect/type.hpp>

#include "reflect/base64.hpp"
#include "reflect/json_string.hpp"
#include "reflect/quantity.hpp"
#include "reflect/timestamp.hpp"
#include "reflect/wording.hpp"

namespace gyre::reflect {
namespace {

bool has_text(const Input& input) {
  return input.is_untyped || input.form == Form::string;
}

std::string_view describe(Form form) {
  switch (form) {
    case Form::null:
      return "null";
    case Form::boolean:
      return "a boolean";
    case Form::integer:
    case Form::floating:
      return "a number";
    case Form::string:
      return "a string";
    case Form::array:
      return "an array";
    case Form::object:
      return "an object";
  }
  std::unreachable();
}

/// For an input of the right form and the wrong value.
[[gnu::cold]] std::string refusal(std::string_view wanted, const Input& input) {
  if (input.is_confidential) {
    return fmt::format("expected {}", wanted);
  }
  if (has_text(input)) {
    return fmt::format("expected {}, got {}", wanted, quote(input.text));
  }
  return input.form == Form::integer ? fmt::format("expected {}, got {}", wanted, input.integer)
                                     : fmt::format("expected {}, got {}", wanted, input.floating);
}

template <class Number>
std::errc parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return end == text.end() ? error : std::errc::invalid_argument;
}

Problem assign_boolean(bool& value, const Input& input) {
  if (input.form == Form::boolean) {
    value = input.integer != 0;
    return {};
  }
  if (!input.is_untyped) {
    return mismatch("true or false", input);
  }
  constexpr std::pair<std::string_view, bool> words[] = {
      {"true", true},   {"1", true},  {"yes", true}, {"on", true},
      {"false", false}, {"0", false}, {"no", false}, {"off", false}};
  for (const auto& [word, meaning] : words) {
    if (equal_ignoring_case(input.text, word)) {
      value = meaning;
      return {};
    }
  }
  return refusal("true or false", input);
}

Problem assign_integer(const Type& type, void* value, const Input& input) {
  // Beyond this, a floating number may not be the integer that its writer meant.
  constexpr double largest_exact = 0x1p53;
  Wide number = input.integer;
  bool is_known = true;
  if (input.is_untyped) {
    const bool is_negative = input.text.starts_with('-');
    std::uint64_t magnitude = 0;
    const std::errc error = parse_number(input.text.substr(is_negative ? 1 : 0), magnitude);
    if (error == std::errc::invalid_argument) {
      return refusal("an integer", input);
    }
    is_known = error == std::errc();
    number = is_negative ? -Wide{magnitude} : Wide{magnitude};
  } else if (input.form == Form::floating) {
    if (std::trunc(input.floating) != input.floating) {
      return refusal("an integer", input);
    }
    is_known = std::abs(input.floating) < largest_exact;
    number = is_known ? static_cast<std::int64_t>(input.floating) : 0;
  } else if (input.form != Form::integer) {
    return mismatch("an integer", input);
  }
  if (is_known && store_integer(type, value, number)) {
    return {};
  }
  return refusal(
      fmt::format("an integer from {} to {}", lowest_integer(type), highest_integer(type)), input);
}

Problem assign_floating(const Type& type, void* value, const Input& input) {
  double number = input.floating;
  if (input.is_untyped) {
    if (parse_number(input.text, number) != std::errc()) {
      return refusal("a number", input);
    }
  } else if (input.form == Form::integer) {
    number = static_cast<double>(input.integer);
  } else if (input.form != Form::floating) {
    return mismatch("a number", input);
  }
  store_floating(type, value, number);
  if (!std::isfinite(load_floating(type, value))) {
    return refusal(fmt::format("a finite number that fits a {}", type.name), input);
  }
  return {};
}

Problem assign_string(const Type& type, void* value, const Input& input) {
  if (!has_text(input)) {
    return mismatch("a string", input);
  }
  if (input.is_untyped && !is_utf8(input.text)) {
    return "expected text in UTF-8";
  }
  store_string(type, value, input.text);
  return {};
}

Problem assign_bytes(Bytes& value, const Input& input) {
  std::optional<std::string> bytes = has_text(input) ? decode_base64(input.text) : std::nullopt;
  if (!bytes) {
    return has_text(input) ? refusal("base64", input) : mismatch("base64", input);
  }
  value.data = std::move(*bytes);
  return {};
}

Problem assign_enumeration(const Type& type, void* value, const Input& input) {
  for (const Enumerator& enumerator : type.enumerators()) {
    if (has_text(input) && input.text == enumerator.name &&
        store_integer(*type.element, value, enumerator.value)) {
      return {};
    }
  }
  std::string wanted;
  for (const Enumerator& enumerator : type.enumerators()) {
    wanted += (wanted.empty() ? "one of " : ", ") + quote(enumerator.name);
  }
  return has_text(input) ? refusal(wanted, input) : mismatch(wanted, input);
}

Problem assign_duration(const Type& type, void* value, const Input& input) {
  constexpr std::string_view wanted = R"(a duration such as "250ms", "30s", "5m", "2h" or "7d")";
  const bool is_number = input.form == Form::integer || input.form == Form::floating;
  if (!has_text(input) && !is_number) {
    return mismatch(wanted, input);
  }
  switch (is_number ? Parsed::no_unit : parse_duration(type, value, input.text)) {
    case Parsed::ok:
      return {};
    case Parsed::malformed:
      return refusal(wanted, input);
    case Parsed::no_unit:
      return refusal(wanted, input) + "; add a unit";
    case Parsed::too_fine: {
      const std::chrono::nanoseconds tick(type.nanoseconds_per_tick);
      return refusal("a multiple of " + *format_duration(type_of<decltype(tick)>(), &tick), input);
    }
    case Parsed::out_of_range:
      return refusal(R"(a duration that its field can hold, or "forever")", input);
  }
  std::unreachable();
}

Problem assign_byte_size(ByteSize& size, const Input& input) {
  constexpr std::string_view wanted = R"(a whole number of bytes, such as 4096, "64KiB" or "2GB")";
  if (has_text(input)) {
    return parse_byte_size(size.bytes, input.text) == Parsed::ok ? Problem()
                                                                 : refusal(wanted, input);
  }
  if (input.form != Form::integer && input.form != Form::floating) {
    return mismatch(wanted, input);
  }
  return assign_integer(type_of<std::uint64_t>(), &size.bytes, input);
}

Problem assign_time_point(const Type& type, void* value, const Input& input) {
  constexpr std::string_view wanted = R"(a time such as "2024-05-01T12:00:00Z")";
  if (!has_text(input)) {
    return mismatch(wanted, input);
  }
  const std::optional<Wide> nanoseconds = parse_timestamp(input.text);
  if (!nanoseconds) {
    return refusal(wanted, input);
  }
  if (!store_integer(*type.element, value, divide_down(*nanoseconds, type.nanoseconds_per_tick))) {
    return refusal("a time nearer the present", input);
  }
  return {};
}

}  // namespace

Problem assign_scalar(const Type& type, void* value, const Input& input) {
  switch (type.kind) {
    case Kind::boolean:
      return assign_boolean(*static_cast<bool*>(value), input);
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return assign_integer(type, value, input);
    case Kind::floating:
      return assign_floating(type, value, input);
    case Kind::enumeration:
      return assign_enumeration(type, value, input);
    case Kind::string:
    case Kind::path:
    case Kind::secret:
      return assign_string(type, value, input);
    case Kind::bytes:
      return assign_bytes(*static_cast<Bytes*>(value), input);
    case Kind::byte_size:
      return assign_byte_size(*static_cast<ByteSize*>(value), input);
    case Kind::duration:
      return assign_duration(type, value, input);
    case Kind::time_point:
      return assign_time_point(type, value, input);
    default:
      std::unreachable();
  }
}

std::string mismatch(std::string_view wanted, const Input& input) {
  return fmt::format("expected {}, got {}", wanted, describe(input.form));
}

}  // namespace gyre::reflect
