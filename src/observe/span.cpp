#include <gyre/observe/span.hpp>

#include "core/presence.hpp"
#include "core/random.hpp"
#include "observe/recorder.hpp"
#include "observe/trace_headers.hpp"
#include "reflect/wording.hpp"

namespace gyre::trace {
namespace {

constexpr std::size_t most_attributes = 32;
constexpr std::size_t longest_name = 256;
constexpr std::size_t longest_value = 2048;

void add_attribute(Record& record, std::string_view given,
                   decltype(Record::Attribute::value) value) {
  std::string key = reflect::valid_text(given, longest_name);
  std::erase_if(record.attributes, [&](const auto& each) { return each.key == key; });
  if (record.attributes.size() < most_attributes) {
    record.attributes.push_back({std::move(key), std::move(value)});
  }
}

}  // namespace

std::string id() {
  const Activity* activity = Presence::activity();
  return activity != nullptr ? id_of(activity->trace) : "";
}

Span::Span(std::string_view name) {
  Activity* activity = Presence::activity();
  if (activity != nullptr && activity->recorder != nullptr) {
    begin(*activity, Kind::internal, name);
  }
}

void Span::begin(Activity& activity, Kind kind, std::string_view name) {
  const std::uint64_t parent_id = std::exchange(activity.trace.span_id, draw_random() | 1);
  record_ = new Record{.context = activity.trace,
                       .state = std::string(activity.trace.state),
                       .parent_id = parent_id,
                       .kind = kind,
                       .name = reflect::valid_text(name, longest_name),
                       .start = WallClock::now(),
                       .activity = &activity,
                       .recorder = activity.recorder,
                       .exceptions_at_start = std::uncaught_exceptions()};
  record_->context.state = {};
}

void Span::set(std::string_view key, std::string_view value) {
  if (record_ != nullptr) {
    add_attribute(*record_, key, reflect::valid_text(value, longest_value));
  }
}

void Span::set(std::string_view key, std::int64_t value) {
  if (record_ != nullptr) {
    add_attribute(*record_, key, value);
  }
}

void Span::fail(std::string_view reason) {
  if (record_ != nullptr) {
    record_->failure = reflect::valid_text(reason, longest_value);
  }
}

void Span::finish() {
  std::unique_ptr<Record> record(std::exchange(record_, nullptr));
  // A Step that is destroyed where it waits may have lost its context already.
  if (Presence::activity() == record->activity) {
    record->activity->trace.span_id = record->parent_id;
  }
  if (!record->failure && std::uncaught_exceptions() > record->exceptions_at_start) {
    record->failure.emplace();
  }
  record->end = WallClock::now();
  Recorder* recorder = record->recorder;
  recorder->add(std::move(record));
}

}  // namespace gyre::trace
