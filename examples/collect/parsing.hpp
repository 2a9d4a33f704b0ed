// Events from JSON, and from the lines of an access log.
#pragma once

#include <expected>

#include "event.hpp"

namespace collect {

/// An event whose id, time or visitor may be missing, or else what is wrong with it.
using Parsed = std::expected<Event, std::string>;

struct Rejection {
  /// Its place in the batch, from 0.
  std::size_t index;
  std::string error;
};

struct Batch {
  void add(Parsed parsed);
  std::size_t size() const { return events.size() + rejected.size(); }

  Events events;
  std::vector<Rejection> rejected;
};

/// One event, an array of them, or JSON Lines. Throws if it cannot tell where each event is.
Batch parse_batch(std::string_view body);
Parsed parse_event(std::string_view json);
/// In the common or the combined format. It gives no id.
Parsed parse_log_line(std::string_view line);

/// Gives the event back if it keeps to the limits.
Parsed check(Event event);

}  // namespace collect
