#include "ledger.hpp"

#include <cstring>

namespace collect {
namespace {

constexpr std::size_t entries_at_once = 128;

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
    Event event;
    for (Pack::Reader reader(entry.value); reader.read(event);) {
      index->add(index->unfiled.emplace_back(hash_of(event.id)));
    }
  }
  index->is_loaded = true;
}

gyre::Step<std::size_t> Ledger::take(Pack given) {
  if (!index->is_loaded) {
    co_await load_index();
  }
  std::vector<std::uint64_t>& unfiled = index->unfiled;
  const std::size_t before = unfiled.size();
  Pack fresh;
  fresh.text.reserve(given.text.size());
  Event event;
  for (Pack::Reader reader(given); reader.read(event);) {
    if (const std::uint64_t hash = hash_of(event.id); index->add(hash)) {
      unfiled.push_back(hash);
      fresh.text += reader.packed();
    }
  }
  const std::size_t count = unfiled.size() - before;
  if (count > 0) {
    events.append(fresh);
  }
  if (unfiled.size() >= hashes_in_entry) {
    hashes.append(
        {{reinterpret_cast<const char*>(unfiled.data()), unfiled.size() * sizeof(std::uint64_t)}});
    filed = events.last();
    unfiled.clear();
  }
  co_return count;
}

gyre::Step<std::vector<Ledger::Entry>> Ledger::read(std::uint64_t after) const {
  std::vector<Entry> entries;
  for (auto& entry : co_await events.after(after, entries_at_once)) {
    entries.push_back({entry.number, std::move(entry.value)});
  }
  co_return entries;
}

}  // namespace collect
