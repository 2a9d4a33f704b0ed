#include "reflect/timestamp.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>

namespace gyre::reflect {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

/// In a pattern, 0 stands for any digit and T for the separators that section 5.6 allows.
bool matches(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char letter, char wanted) {
    switch (wanted) {
      case '0':
        return letter >= '0' && letter <= '9';
      case 'T':
        return letter == 'T' || letter == 't' || letter == ' ';
      default:
        return letter == wanted;
    }
  });
}

int number_at(std::string_view text, std::size_t start, std::size_t count = 2) {
  int number = 0;
  std::from_chars(text.data() + start, text.data() + start + count, number);
  return number;
}

std::optional<chrono::minutes> parse_offset(std::string_view text) {
  if (text == "Z" || text == "z") {
    return chrono::minutes(0);
  }
  // The last two are ISO 8601's, as strftime and PostgreSQL write them.
  const std::string_view digits = text.substr(std::min<std::size_t>(1, text.size()));
  if ((!text.starts_with('+') && !text.starts_with('-')) ||
      (!matches(digits, "00:00") && !matches(digits, "0000") && !matches(digits, "00"))) {
    return std::nullopt;
  }
  const int hours = number_at(digits, 0);
  const int minutes = digits.size() > 2 ? number_at(digits, digits.size() - 2) : 0;
  if (hours > 23 || minutes > 59) {
    return std::nullopt;
  }
  const chrono::minutes offset((hours * 60) + minutes);
  return text[0] == '-' ? -offset : offset;
}

}  // namespace

std::optional<Wide> parse_timestamp(std::string_view text) {
  constexpr std::string_view pattern = "0000-00-00T00:00:00";
  if (!matches(text.substr(0, pattern.size()), pattern)) {
    return std::nullopt;
  }
  const auto date = chrono::year(number_at(text, 0, 4)) / number_at(text, 5) / number_at(text, 8);
  const chrono::hours hours(number_at(text, 11));
  const chrono::minutes minutes(number_at(text, 14));
  const chrono::seconds seconds(number_at(text, 17));
  text.remove_prefix(pattern.size());

  std::int64_t fraction = 0;
  if (matches(text.substr(0, 2), ".0")) {
    text.remove_prefix(1);
    for (auto place = nanoseconds_per_second / 10; matches(text.substr(0, 1), "0"); place /= 10) {
      fraction += (text[0] - '0') * place;
      text.remove_prefix(1);
    }
  }
  const std::optional<chrono::minutes> offset = parse_offset(text);
  // Second 60 is a leap second, which the system clock counts as the next one.
  if (!offset || !date.ok() || hours.count() > 23 || minutes.count() > 59 || seconds.count() > 60) {
    return std::nullopt;
  }
  const chrono::sys_seconds moment = chrono::sys_days(date) + hours + minutes + seconds - *offset;
  return Wide{moment.time_since_epoch().count()} * nanoseconds_per_second + fraction;
}

std::optional<std::string> format_timestamp(Wide nanoseconds, int fewest_decimals) {
  constexpr chrono::sys_seconds first = chrono::sys_days(chrono::year(0) / 1 / 1);
  constexpr chrono::sys_seconds beyond = chrono::sys_days(chrono::year(10'000) / 1 / 1);
  const Wide seconds = divide_down(nanoseconds, nanoseconds_per_second);
  if (seconds < first.time_since_epoch().count() || seconds >= beyond.time_since_epoch().count()) {
    return std::nullopt;
  }
  const chrono::sys_seconds moment{chrono::seconds(static_cast<std::int64_t>(seconds))};
  const chrono::sys_days day = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss time(moment - day);

  auto fraction = static_cast<std::int64_t>(nanoseconds - seconds * nanoseconds_per_second);
  int decimals = 9;
  for (; decimals > fewest_decimals && fraction % 1000 == 0; decimals -= 3) {
    fraction /= 1000;
  }
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", int(date.year()),
                     unsigned(date.month()), unsigned(date.day()), time.hours().count(),
                     time.minutes().count(), time.seconds().count(),
                     decimals > 0 ? fmt::format(".{:0{}}", fraction, decimals) : "");
}

}  // namespace gyre::reflect
