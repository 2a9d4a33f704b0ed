// Which worker owns each slot. The master holds the true table, and every change has a new epoch.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "app/call.hpp"

namespace gyre::node {

struct Move {
  Buckets buckets;
  WorkerId from = 0;
  WorkerId to = 0;
};

struct SlotTable {
  /// Equal, consecutive ranges for the ids from 0.
  static SlotTable dealt_to(unsigned worker_count);

  WorkerId owner_of(Slot slot) const { return owners[bucket_of(slot)]; }

  /// The next of the fewest small moves that leave these workers with equal shares, and others
  /// none.
  std::optional<Move> next_move_towards(std::span<const WorkerId> workers) const;
  /// The next small move that leaves one worker's slots to another.
  std::optional<Move> next_move_between(WorkerId from, WorkerId to) const;
  void apply(const Move& move);

  std::uint32_t epoch = 0;
  /// Among how many the node's limits are shared.
  unsigned worker_count = 1;
  /// By bucket.
  std::vector<WorkerId> owners;
};

}  // namespace gyre::node
