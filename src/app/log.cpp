// The compiled side of Log.

#include <fmt/core.h>

#include <gyre/app/log.hpp>

#include "app/durable_session.hpp"
#include "app/session_kind.hpp"
#include "app/version.hpp"
#include "reflect/state.hpp"

namespace gyre::detail {
namespace {

constexpr std::size_t longest_page = 10'000;

DurableSession& durable(Session* session) {
  return static_cast<DurableSession&>(injected(session, "Log"));
}

}  // namespace

void AnyLog::bind(const Injection& injection, const StateVersion& entry) {
  if (injection.definition == nullptr || !injection.definition->options.durable) {
    throw Error(Code::internal,
                fmt::format("the member \"{}\" is a gyre::Log, which only a durable Session can "
                            "have; list the Session with {{.durable = true}}",
                            injection.name));
  }
  definition_ = &injection.definition->log(injection.name, entry, retention_);
  session_ = injection.session;
}

std::uint64_t AnyLog::last() const {
  return durable(session_).bounds_of(*definition_).last;
}

void AnyLog::trim(std::uint64_t number) const {
  durable(session_).trim(*definition_, number);
}

std::uint64_t AnyLog::append_raw(const void* value) const {
  DurableSession& session = durable(session_);
  Buffer json;
  reflect::write_state(*definition_->entry->type, value, json);
  if (json.size() > session.kind().options().max_state.bytes) {
    throw Error(Code::too_large,
                fmt::format("an entry of {} bytes is too large for the log", json.size()));
  }
  return session.append(*definition_, std::string(json.view()));
}

Step<std::vector<RawEntry>> AnyLog::read_raw(std::uint64_t bound, bool is_before,
                                             std::size_t limit) const {
  DurableSession& session = durable(session_);
  if (limit > longest_page) {
    throw Error(Code::invalid_argument, fmt::format("a page has {} entries at most", longest_page));
  }
  auto [first, last] = session.bounds_of(*definition_);
  first = std::max(first, last + 1 - std::min(last, definition_->retention.entries.value_or(last)));
  if (is_before) {
    last = std::min(last, bound - (bound > 0 ? 1 : 0));
  } else {
    first = std::max(first, std::min(bound, last) + 1);
  }
  return session.read(
      {session.kind().name(), session.key(), definition_->name, first, last, is_before, limit});
}

}  // namespace gyre::detail
