#include "http/date.hpp"

#include <fmt/chrono.h>
#include <fmt/compile.h>

#include <array>
#include <clocale>

namespace gyre::http {

std::string format_date(std::time_t time) {
  constexpr std::string_view days = "SunMonTueWedThuFriSat";
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const std::tm parts = fmt::gmtime(time);
  return fmt::format(FMT_COMPILE("{}, {:02} {} {:04} {:02}:{:02}:{:02} GMT"),
                     days.substr(3UL * parts.tm_wday, 3), parts.tm_mday,
                     months.substr(3UL * parts.tm_mon, 3), parts.tm_year + 1900, parts.tm_hour,
                     parts.tm_min, parts.tm_sec);
}

std::optional<std::time_t> parse_date(std::string_view text) {
  static const locale_t english = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  for (const char* form :
       {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %d %H:%M:%S %Y"}) {
    std::tm parts{};
    if (strptime_l(terminated.c_str(), form, &parts, english) == terminated.c_str() + text.size()) {
      return timegm(&parts);
    }
  }
  return std::nullopt;
}

}  // namespace gyre::http
