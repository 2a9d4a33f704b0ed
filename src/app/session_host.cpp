#include "app/session_host.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <random>

#include <gyre/reflect/footprint.hpp>

#include "app/session.hpp"

namespace gyre {

std::size_t SessionKind::Hash::operator()(std::string_view key) const {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  return XXH3_64bits_withSeed(key.data(), key.size(), seed);
}

std::size_t SessionKind::Hash::operator()(const Session* session) const {
  return (*this)(session->key());
}

bool SessionKind::Equal::operator()(std::string_view key, const Session* session) const {
  return key == session->key();
}

SessionKind::SessionKind(SessionHost& host, const SessionType& type,
                         std::vector<SessionMethod> methods, const SessionOptions& options)
    : host_(host),
      type_(type),
      methods_(std::move(methods)),
      options_(options),
      can_grow_(reflect::owns_heap(*type.state)) {}

SessionKind::~SessionKind() {
  for (const Table& table : tables_) {
    for (const Session* session : table) {
      delete session;
    }
  }
}

const SessionMethod& SessionKind::method(std::string_view name) const {
  const auto found = std::ranges::find(methods_, name, &SessionMethod::name);
  if (found == methods_.end()) {
    throw Error(Code::unimplemented,
                fmt::format("{0}::{1} is called but not listed; add &{0}::{1} to app.session<{0}>",
                            type_.name, name));
  }
  return *found;
}

Erased SessionKind::make(Session* session) const {
  return type_.make({.runtime = host_.runtime(), .is_in_session = true, .session = session});
}

HeldCall* SessionKind::submit(const Call& call, Outcome& outcome) {
  const SessionMethod* listed = call.mode == CallMode::erase ? nullptr : &method(call.method);
  Table& table = table_for(call.slot);
  if (const auto found = table.find(call.key); found != table.end()) {
    return (*found)->submit(call, listed, outcome);
  }
  if (call.mode != CallMode::create) {
    outcome = Outcome::absent();
  } else if (!host_.has_room_for_new()) {
    outcome = host_.memory_refusal();
  } else {
    Session* session = *table.insert(new Session(*this, call.key, call.slot)).first;
    return session->submit(call, listed, outcome);
  }
  return nullptr;
}

void SessionKind::remove(Session& session) {
  table_for(session.slot()).erase(&session);
  delete &session;
}

void SessionKind::schedule_all() {
  for (const Table& table : tables_) {
    for (Session* session : table) {
      session->schedule();
    }
  }
}

void SessionHost::add_kind(const SessionType& type, std::vector<SessionMethod> methods,
                           const SessionOptions& options) {
  if (std::ranges::any_of(kinds_, [&](const auto& kind) { return kind->name() == type.name; })) {
    throw Error(Code::internal,
                fmt::format("the Session type {} is listed twice; list all of its methods in one "
                            "app.session call, in one module",
                            type.name));
  }
  kinds_.push_back(std::make_unique<SessionKind>(*this, type, std::move(methods), options));
}

SessionKind& SessionHost::kind(std::string_view type) const {
  const auto found = std::ranges::find(kinds_, type, &SessionKind::name);
  if (found == kinds_.end()) {
    throw Error(Code::unimplemented,
                fmt::format("no module hosts the Session type {0}; add app.session<{0}, "
                            "&{0}::method>() to gyre_module",
                            type));
  }
  return **found;
}

HeldCall* SessionHost::submit(const Call& call, Outcome& outcome) {
  try {
    return kind(call.type).submit(call, outcome);
  } catch (const Error& error) {
    outcome = Outcome::failure(error);
    return nullptr;
  }
}

void SessionHost::close() {
  is_closing_ = true;
  for (const auto& kind : kinds_) {
    if (kind->type().on_idle) {
      kind->schedule_all();
    }
  }
}

bool SessionHost::is_quiet() const {
  return job_count_ == 0 && (!is_closing_ || hooked_count_ == 0);
}

Outcome SessionHost::memory_refusal() const {
  return Outcome::failure(
      Code::overloaded,
      fmt::format("Sessions have used up this worker's {} KiB; raise session_memory, or shorten "
                  "their idle time",
                  memory_limit_ / 1024));
}

void SessionHost::on_created(const SessionKind& kind) {
  ++session_count_;
  hooked_count_ += kind.type().on_idle ? 1 : 0;
}

void SessionHost::on_dropped(const SessionKind& kind) {
  --session_count_;
  hooked_count_ -= kind.type().on_idle ? 1 : 0;
}

void SessionHost::on_job_added(std::size_t bytes) {
  ++job_count_;
  add_memory(bytes);
}

void SessionHost::on_job_removed(std::size_t bytes) {
  --job_count_;
  remove_memory(bytes);
}

}  // namespace gyre
