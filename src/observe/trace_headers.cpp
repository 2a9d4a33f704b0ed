#include "observe/trace_headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/presence.hpp"
#include "core/random.hpp"

namespace gyre::trace {
namespace {

// 3.3.1.5: the least that has to be passed on.
constexpr std::size_t longest_state = 512;

std::uint64_t from_hex(std::string_view digits) {
  std::uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number, 16);
  return number;
}

}  // namespace

std::string id_of(const TraceContext& context) {
  return context.is_set() ? fmt::format("{:016x}{:016x}", context.id_high, context.id_low) : "";
}

// 3.2.4: a later version may add fields, behind another dash.
std::optional<TraceContext> read_headers(std::string_view traceparent,
                                         std::string_view tracestate) {
  constexpr std::string_view form = "00-00000000000000000000000000000000-0000000000000000-00";
  const auto fits = [](char wanted, char given) {
    return wanted == '-' ? given == '-' : std::string_view("0123456789abcdef").contains(given);
  };
  if (!std::ranges::equal(form, traceparent.substr(0, form.size()), fits) ||
      traceparent.starts_with("ff") ||
      (traceparent.size() > form.size() &&
       (traceparent.starts_with("00") || traceparent[form.size()] != '-'))) {
    return std::nullopt;
  }
  const bool is_plain =
      std::ranges::all_of(tracestate, [](char each) { return each >= ' ' && each <= '~'; });
  const TraceContext context{
      .id_high = from_hex(traceparent.substr(3, 16)),
      .id_low = from_hex(traceparent.substr(19, 16)),
      .span_id = from_hex(traceparent.substr(36, 16)),
      .is_sampled = (from_hex(traceparent.substr(53, 2)) & 1) != 0,
      .is_shared = true,
      .state = is_plain && tracestate.size() <= longest_state ? tracestate : std::string_view()};
  return context.is_set() && context.span_id != 0 ? std::optional(context) : std::nullopt;
}

// A trace that began here and is not recorded has no span, and 0 is not an id.
std::string write_traceparent(const TraceContext& context) {
  return fmt::format("00-{:016x}{:016x}-{:016x}-0{:d}", context.id_high, context.id_low,
                     context.span_id != 0 ? context.span_id : draw_random() | 1,
                     context.is_sampled);
}

const TraceContext* shared_context() {
  const Activity* activity = Presence::activity();
  return activity != nullptr && activity->trace.is_shared ? &activity->trace : nullptr;
}

}  // namespace gyre::trace
