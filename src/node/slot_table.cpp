#include "node/slot_table.hpp"

#include <algorithm>
#include <map>

namespace gyre::node {
namespace {

// Calls to the Sessions of a move wait until it ends, so each is kept small.
constexpr std::size_t most_buckets_per_move = 8;

std::optional<Move> take_from(const std::vector<WorkerId>& owners, WorkerId from, WorkerId to,
                              std::size_t most) {
  const auto first = std::ranges::find(owners, from);
  auto end = first;
  while (end != owners.end() && *end == from &&
         static_cast<std::size_t>(end - first) < std::min(most, most_buckets_per_move)) {
    ++end;
  }
  if (end == first) {
    return std::nullopt;
  }
  return Move{
      {static_cast<Bucket>(first - owners.begin()), static_cast<Bucket>(end - owners.begin())},
      from,
      to};
}

}  // namespace

SlotTable SlotTable::dealt_to(unsigned worker_count) {
  SlotTable table{.worker_count = worker_count};
  for (unsigned bucket = 0; bucket < bucket_count; ++bucket) {
    table.owners.push_back(bucket * worker_count / bucket_count);
  }
  return table;
}

std::optional<Move> SlotTable::next_move_towards(std::span<const WorkerId> workers) const {
  std::map<WorkerId, std::ptrdiff_t> surplus;
  for (const WorkerId owner : owners) {
    ++surplus[owner];
  }
  for (std::size_t index = 0; index < workers.size(); ++index) {
    surplus[workers[index]] -=
        static_cast<std::ptrdiff_t>((bucket_count + workers.size() - 1 - index) / workers.size());
  }
  const auto [poorest, richest] =
      std::ranges::minmax_element(surplus, {}, [](const auto& each) { return each.second; });
  return take_from(owners, richest->first, poorest->first,
                   std::min(richest->second, -poorest->second));
}

std::optional<Move> SlotTable::next_move_between(WorkerId from, WorkerId to) const {
  return take_from(owners, from, to, bucket_count);
}

void SlotTable::apply(const Move& move) {
  std::fill(owners.begin() + move.buckets.first, owners.begin() + move.buckets.end, move.to);
}

}  // namespace gyre::node
