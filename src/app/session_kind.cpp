#include "app/session_kind.hpp"

#include "app/durable_session.hpp"
#include "app/meters.hpp"
#include "app/session_host.hpp"
#include "app/version.hpp"

namespace gyre {

std::size_t SessionKind::Hash::operator()(const Session* session) const {
  return (*this)(session->key());
}

bool SessionKind::Equal::operator()(std::string_view key, const Session* session) const {
  return key == session->key();
}

SessionKind::SessionKind(SessionHost& host, std::string_view name)
    : calls(metrics::series(host.loop(), meters::session_calls, {name})),
      refusals(metrics::series(host.loop(), meters::mailbox_refusals, {name})),
      host_(host),
      name_(name) {}

SessionKind::~SessionKind() {
  for (Bucket bucket = 0; bucket < bucket_count; ++bucket) {
    drop(bucket);
  }
}

void SessionKind::define(const SessionDefinition* definition) {
  definition_ = definition;
  options_ = definition != nullptr ? definition->options : options_;
}

Session* SessionKind::find(std::string_view key, Slot slot) {
  const Table& table = tables_[bucket_of(slot)];
  const auto found = table.find(key);
  return found != table.end() ? *found : nullptr;
}

Session& SessionKind::add(std::string_view key, Slot slot) {
  Session* session =
      options_.durable ? new DurableSession(*this, key, slot) : new Session(*this, key, slot);
  return **tables_[bucket_of(slot)].insert(session).first;
}

void SessionKind::remove(Session& session) {
  tables_[bucket_of(session.slot())].erase(&session);
  delete &session;
}

void SessionKind::drop(Bucket bucket) {
  if (!tables_[bucket].empty()) {
    for (const Session* session : std::exchange(tables_[bucket], {})) {
      delete session;
    }
  }
}

}  // namespace gyre
