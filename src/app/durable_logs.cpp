// The part of a DurableSession that keeps its Logs.

#include <algorithm>

#include "app/durable_session.hpp"
#include "app/version.hpp"

namespace gyre {

DurableSession::LogBounds DurableSession::bounds_of(const LogDefinition& log) const {
  for (const Bounds* bounds : {draft_ ? &draft_->bounds : &bounds_, &bounds_}) {
    if (const auto found = bounds->find(log.name); found != bounds->end()) {
      return found->second;
    }
  }
  return {};
}

std::uint64_t DurableSession::append(const LogDefinition& log, std::string json) {
  trim(log, 0);
  const std::uint64_t number = ++draft_->bounds[log.name].last;
  const WallTime now = wall_now();
  draft_->appends.push_back({log.name,
                             {number, now, log.entry->number, std::move(json)},
                             wall_after(now, log.retention.age)});
  trim(log, number - std::min(number, log.retention.entries.value_or(number)));
  return number;
}

void DurableSession::trim(const LogDefinition& log, std::uint64_t number) {
  check_in_method();
  const LogBounds before = bounds_of(log);

  draft().bounds[log.name] = {std::max(before.first, std::min(number, before.last) + 1),
                              before.last};
}

// The latest entries may not be in the store yet, and it is asked only for those before them.
Step<std::vector<detail::RawEntry>> DurableSession::read(LogRange range) {
  check_in_method();
  const bool is_committing_void =
      !committing_.change || (pending_.change && pending_.change->wipes_logs);
  const WallTime now = wall_now();
  std::vector<detail::RawEntry> recent;
  std::uint64_t last_stored = range.last;
  for (const auto* appends : {is_committing_void ? nullptr : &committing_.change->appends,
                              pending_.change ? &pending_.change->appends : nullptr,
                              draft_ ? &draft_->appends : nullptr}) {
    for (const Appended& each : appends != nullptr ? std::span(*appends) : std::span<Appended>()) {
      const std::uint64_t number = each.entry.number;
      if (each.log == range.log && number <= range.last) {
        last_stored = std::min(last_stored, number - 1);
        if (number >= range.first && each.expires_at > now) {
          recent.push_back(each.entry);
        }
      }
    }
  }
  range.last = last_stored;
  std::vector<detail::RawEntry> entries;
  if (range.first <= range.last && !(range.is_from_end && recent.size() >= range.limit)) {
    entries = co_await keeper().store().read_log(range);
  }
  std::ranges::move(recent, std::back_inserter(entries));
  if (entries.size() > range.limit && range.is_from_end) {
    entries.erase(entries.begin(), entries.end() - static_cast<std::ptrdiff_t>(range.limit));
  }
  entries.resize(std::min(entries.size(), range.limit));
  co_return entries;
}

}  // namespace gyre
