// HTTP's dates (RFC 9110 5.6.7), whatever the process's locale.
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace gyre::http {

/// Such as "Sun, 06 Nov 1994 08:49:37 GMT".
std::string format_date(std::time_t time);

/// Reads the two obsolete forms too.
std::optional<std::time_t> parse_date(std::string_view text);

}  // namespace gyre::http
