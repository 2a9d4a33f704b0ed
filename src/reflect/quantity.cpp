#include "reflect/quantity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include <gyre/core/time.hpp>
#include <gyre/reflect/type.hpp>

#include "reflect/access.hpp"
#include "reflect/wording.hpp"

namespace gyre::reflect {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t scale;
};

constexpr std::int64_t kilo = 1'000;
constexpr std::int64_t mega = kilo * kilo;
constexpr std::int64_t giga = kilo * mega;

constexpr Unit time_units[] = {{"ns", 1},           {"us", kilo},     {"ms", mega},
                               {"s", giga},         {"m", 60 * giga}, {"h", 3'600 * giga},
                               {"d", 86'400 * giga}};

constexpr Unit size_units[] = {{"", 1},           {"b", 1},          {"kb", kilo},
                               {"mb", mega},      {"gb", giga},      {"tb", kilo * giga},
                               {"kib", 1L << 10}, {"mib", 1L << 20}, {"gib", 1L << 30},
                               {"tib", 1L << 40}};

struct Quantity {
  std::string_view number;
  std::string_view unit;
};

Quantity split(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_not_of("-.0123456789"));
  text.remove_prefix(number.size());
  return {number, text.substr(text.starts_with(' ') ? 1 : 0)};
}

const Unit* find_unit(std::span<const Unit> units, std::string_view name) {
  const auto found = std::ranges::find(units, name, &Unit::name);
  return found != units.end() ? &*found : nullptr;
}

/// Stores `decimal * scale / tick`. It works in integers, so that "0.1s" is exact.
Parsed store_scaled(const Type& integer, void* value, std::string_view decimal, std::int64_t scale,
                    std::int64_t tick) {
  constexpr std::size_t most_digits = 37;
  constexpr std::size_t most_decimals = 18;
  const bool is_negative = decimal.starts_with('-');
  decimal.remove_prefix(is_negative ? 1 : 0);
  const std::size_t point = decimal.find('.');
  const std::string_view whole = decimal.substr(0, point);
  const std::string_view fraction = point == decimal.npos ? "" : decimal.substr(point + 1);
  if (whole.empty() || whole.contains('-') || decimal.ends_with('.') ||
      fraction.find_first_of("-.") != fraction.npos) {
    return Parsed::malformed;
  }
  if (fraction.size() > most_decimals) {
    return Parsed::too_fine;
  }
  if (decimal.size() > most_digits) {
    return Parsed::out_of_range;
  }
  Wide digits = 0;
  Wide divisor = tick;
  for (const char digit : whole) {
    digits = digits * 10 + (digit - '0');
  }
  for (const char digit : fraction) {
    digits = digits * 10 + (digit - '0');
    divisor *= 10;
  }
  if (digits > std::numeric_limits<Wide>::max() / scale) {
    return Parsed::out_of_range;
  }
  const Wide scaled = digits * (is_negative ? -scale : scale);
  if (scaled % divisor != 0) {
    return Parsed::too_fine;
  }
  return store_integer(integer, value, scaled / divisor) ? Parsed::ok : Parsed::out_of_range;
}

double highest_floating(const Type& type) {
  return type.size == sizeof(float) ? std::numeric_limits<float>::max()
                                    : std::numeric_limits<double>::max();
}

Parsed store_scaled(const Type& floating, void* value, std::string_view decimal, double factor) {
  double number = 0;
  const auto [end, error] = std::from_chars(decimal.begin(), decimal.end(), number);
  if (error != std::errc() || end != decimal.end()) {
    return Parsed::malformed;
  }
  store_floating(floating, value, number * factor);
  return std::isfinite(load_floating(floating, value)) ? Parsed::ok : Parsed::out_of_range;
}

std::optional<std::string> format_floating(const Type& type, double count) {
  if (count == highest_floating(*type.element)) {
    return "forever";
  }
  // In the type's own unit the count is written as it is, and so is read back exactly.
  const Unit* unit = std::ranges::find(time_units, type.nanoseconds_per_tick, &Unit::scale);
  if (unit == std::end(time_units)) {
    unit = find_unit(time_units, "s");
    count *= static_cast<double>(type.nanoseconds_per_tick) / giga;
  }
  if (!std::isfinite(count)) {
    return std::nullopt;
  }
  char digits[400];
  char* end = std::to_chars(digits, std::end(digits), count, std::chars_format::fixed).ptr;
  return std::string(digits, end).append(unit->name);
}

}  // namespace

Parsed parse_duration(const Type& type, void* value, std::string_view text) {
  const Type& count = *type.element;
  const bool is_floating = count.kind == Kind::floating;
  if (text == "forever" && is_floating) {
    store_floating(count, value, highest_floating(count));
    return Parsed::ok;
  }
  if (text == "forever") {
    return store_integer(count, value, highest_integer(count)) ? Parsed::ok : Parsed::out_of_range;
  }
  const Quantity quantity = split(text);
  const Unit* unit = find_unit(time_units, quantity.unit);
  if (unit == nullptr) {
    return quantity.unit.empty() && !text.empty() ? Parsed::no_unit : Parsed::malformed;
  }
  if (is_floating) {
    return store_scaled(
        count, value, quantity.number,
        static_cast<double>(unit->scale) / static_cast<double>(type.nanoseconds_per_tick));
  }
  return store_scaled(count, value, quantity.number, unit->scale, type.nanoseconds_per_tick);
}

Parsed parse_byte_size(std::uint64_t& bytes, std::string_view text) {
  const Quantity quantity = split(text);
  for (const Unit& unit : size_units) {
    if (equal_ignoring_case(quantity.unit, unit.name)) {
      return store_scaled(type_of<std::uint64_t>(), &bytes, quantity.number, unit.scale, 1);
    }
  }
  return Parsed::malformed;
}

std::optional<std::string> format_duration(const Type& type, const void* value) {
  if (type.element->kind == Kind::floating) {
    return format_floating(type, load_floating(*type.element, value));
  }
  const Wide count = load_integer(*type.element, value);
  if (count == highest_integer(*type.element)) {
    return "forever";
  }
  const Wide nanoseconds = count * type.nanoseconds_per_tick;
  if (nanoseconds % kilo != 0) {
    return fmt::format("{}ns", nanoseconds);
  }
  if (nanoseconds % mega != 0) {
    return fmt::format("{}us", nanoseconds / kilo);
  }
  const Wide milliseconds = nanoseconds / mega;
  if (milliseconds < 0 || milliseconds >= forever.count()) {
    return fmt::format("{}ms", milliseconds);
  }
  return to_text(Duration(static_cast<Duration::rep>(milliseconds)));
}

}  // namespace gyre::reflect
