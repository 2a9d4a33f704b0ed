// The headers `traceparent` and `tracestate` (W3C Trace Context, level 1).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <gyre/core/activity.hpp>

namespace gyre::trace {

/// Empty if it is not set.
std::string id_of(const TraceContext& context);

/// Nothing if `traceparent` is malformed. A `tracestate` that is too long is left out.
std::optional<TraceContext> read_headers(std::string_view traceparent, std::string_view tracestate);

std::string write_traceparent(const TraceContext& context);

/// The running code's, if other services are to be told of it.
const TraceContext* shared_context();

}  // namespace gyre::trace
