// Events from JSON, and from the lines of an access log.
#pragma once

#include <expected>
#include <functional>

#include "event.hpp"

namespace collect {

inline constexpr std::size_t most_in_batch = 100'000;

/// An event whose id, time or visitor may be missing, or else what is wrong with it.
using Parsed = std::expected<Event, std::string>;
/// The event is valid until it returns.
using OnParsed = std::function<void(Parsed)>;

/// One event, an array of them, or JSON Lines. Throws if it cannot tell where each event is.
void parse_batch(std::string_view body, const OnParsed& take);
void parse_event(std::string_view json, const OnParsed& take);
/// In the common or the combined format. It gives no id.
void parse_log_line(std::string_view line, const OnParsed& take);

/// Gives the event back if it keeps to the limits.
Parsed check(const Event& event);

}  // namespace collect
