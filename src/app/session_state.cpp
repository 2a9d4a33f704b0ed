#include "app/session_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/core/loop.hpp>
#include <gyre/reflect/footprint.hpp>

#include "app/session.hpp"
#include "app/session_host.hpp"
#include "app/version.hpp"
#include "reflect/state.hpp"

namespace gyre {
namespace {

// Measuring a large state after every call would make each call cost as much as the state. So it is
// measured once its methods have run for a few times as long as that takes, which also bounds how
// far it can have grown meanwhile.
constexpr std::size_t values_measured_freely = 16;
constexpr int work_per_measuring = 4;
// A value takes far longer if it is not in the cache, but the clock also runs while the worker does
// not.
constexpr std::chrono::nanoseconds least_work_per_value{20};
constexpr std::chrono::nanoseconds most_work_per_value{200};

// The allocator's headers, and the entry in the table.
constexpr std::size_t overhead = 48;

bool can_open(const SessionType& type, int version) {
  const StateVersion* state = type.state;
  while (state != nullptr && state->number != version) {
    state = state->previous;
  }
  return state != nullptr;
}

}  // namespace

Erased open_state(const SessionType& type, const SavedState& saved, const Injection& injection,
                  std::string& unknown) {
  unknown.clear();
  if (saved.version == type.state->number) {
    Erased object = type.make(injection);
    unknown = reflect::read_state(*type.state->type, object.get(), saved.json);
    return object;
  }
  if (!can_open(type, saved.version)) {
    throw Error(Code::internal,
                fmt::format("its state is version {}, and the code is for version {}",
                            saved.version, type.state->number));
  }
  return type.upgrade(saved.version, saved.json, injection);
}

void SessionState::open(const SessionDefinition& definition) {
  const SessionType& type = definition.type;
  const Injection injection = definition.injection(&session_);
  std::string unknown;
  Erased object = saved_ ? open_state(type, *saved_, injection, unknown) : type.make(injection);
  const std::size_t size_as_json = saved_ ? saved_->json.size() : 0;
  saved_ = unknown.empty() ? nullptr : std::make_unique<SavedState>(0, std::move(unknown));
  object_ = std::move(object);
  definition_ = &definition;
  ++definition.object_count;
  charge(type.state->type->size + size_as_json);
}

SavedState SessionState::save() const {
  if (!object_) {
    return *saved_;
  }
  const StateVersion& state = *definition_->type.state;
  Buffer json;
  reflect::write_state(*state.type, object_.get(), json,
                       saved_ ? std::string_view(saved_->json) : "");
  return {state.number, std::string(json.view())};
}

void SessionState::restore(SavedState saved) {
  close();
  charge(sizeof saved + saved.json.size());
  saved_ = std::make_unique<SavedState>(std::move(saved));
}

void SessionState::close() {
  if (object_) {
    object_ = {};
    --std::exchange(definition_, nullptr)->object_count;
  }
  work_until_measure_ = {};
}

void SessionState::drop() {
  close();
  saved_.reset();
  if (exists()) {
    --session_.kind().count;
    session_.kind().host().remove_memory(std::exchange(charged_bytes_, 0));
  }
}

void SessionState::begin_work() {
  if (work_until_measure_.count() > 0) {
    work_began_ = Clock::now();
  }
}

void SessionState::count_growth() {
  const bool was_dear = work_until_measure_.count() > 0;
  if (was_dear) {
    work_until_measure_ -= Clock::now() - work_began_;
  }
  if (work_until_measure_.count() <= 0) {
    const reflect::Type& type = *definition_->type.state->type;
    const TimePoint start = was_dear ? Clock::now() : TimePoint();
    const reflect::Footprint footprint = reflect::measure(type, object_.get());
    const auto took = was_dear ? Clock::now() - start : Clock::duration();
    const bool is_dear = footprint.visited > values_measured_freely;
    const auto values = static_cast<std::int64_t>(is_dear ? footprint.visited : 0);
    work_until_measure_ = std::clamp(work_per_measuring * took, least_work_per_value * values,
                                     most_work_per_value * values);
    charge(type.size + footprint.bytes + (saved_ ? saved_->json.size() : 0));
  }
}

void SessionState::charge(std::size_t bytes) {
  SessionKind& kind = session_.kind();
  kind.count += exists() ? 0 : 1;
  kind.host().remove_memory(charged_bytes_);
  charged_bytes_ = sizeof(Session) + session_.key().size() + overhead + bytes;
  kind.host().add_memory(charged_bytes_);
}

}  // namespace gyre
