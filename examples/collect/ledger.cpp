#include "ledger.hpp"

#include <cstring>

namespace collect {
namespace {

constexpr std::size_t entries_at_once = 64;

}  // namespace

bool Ledger::Index::add(std::uint64_t hash) {
  if (newer.size() >= hashes_in_entry * entries_of_hashes) {
    older.swap(newer);
    newer.clear();
  }
  return !older.contains(hash) && newer.insert(hash).second;
}

gyre::Step<> Ledger::load_index() const {
  for (const auto& entry : co_await hashes.latest(entries_of_hashes)) {
    std::vector<std::uint64_t> all(entry.value.data.size() / sizeof(std::uint64_t));
    std::memcpy(all.data(), entry.value.data.data(), all.size() * sizeof(std::uint64_t));
    index->older.insert(all.begin(), all.end());
  }
  for (const auto& entry : co_await events.after(filed, hashes_in_entry)) {
    for (const Event& event : entry.value) {
      index->add(index->unfiled.emplace_back(hash_of(event.id)));
    }
  }
  index->is_loaded = true;
}

gyre::Step<std::size_t> Ledger::take(Events given) {
  if (!index->is_loaded) {
    co_await load_index();
  }
  std::vector<std::uint64_t>& unfiled = index->unfiled;
  Events fresh;
  fresh.reserve(given.size());
  for (Event& event : given) {
    if (const std::uint64_t hash = hash_of(event.id); index->add(hash)) {
      unfiled.push_back(hash);
      fresh.push_back(std::move(event));
    }
  }
  if (!fresh.empty()) {
    events.append(fresh);
  }
  if (unfiled.size() >= hashes_in_entry) {
    hashes.append(
        {{reinterpret_cast<const char*>(unfiled.data()), unfiled.size() * sizeof(std::uint64_t)}});
    filed = events.last();
    unfiled.clear();
  }
  co_return fresh.size();
}

gyre::Step<std::vector<Ledger::Entry>> Ledger::read(std::uint64_t after) const {
  std::vector<Entry> entries;
  for (auto& entry : co_await events.after(after, entries_at_once)) {
    entries.push_back({entry.number, std::move(entry.value)});
  }
  co_return entries;
}

}  // namespace collect
