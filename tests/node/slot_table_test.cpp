#include "node/slot_table.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace gyre::node {
namespace {

TEST(SlotTable, ReachesEqualSharesWithNoBucketMovedTwice) {
  std::mt19937 random(1);
  auto table = SlotTable::dealt_to(2);
  for (int round = 0; round < 30; ++round) {
    std::vector<WorkerId> workers(1 + (random() % 12));
    std::iota(workers.begin(), workers.end(), static_cast<WorkerId>(random() % 3));
    const std::vector<WorkerId> first = table.owners;
    while (const std::optional<Move> move = table.next_move_towards(workers)) {
      const std::vector<WorkerId> before = table.owners;
      table.apply(*move);
      ASSERT_NE(table.owners, before);
      for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
        if (table.owners[bucket] != before[bucket]) {
          ASSERT_EQ(before[bucket], first[bucket]);
          ASSERT_EQ(before[bucket], move->from);
          ASSERT_EQ(table.owners[bucket], move->to);
        }
      }
    }
    std::size_t dealt = 0;
    for (const WorkerId worker : workers) {
      const auto share = static_cast<std::size_t>(std::ranges::count(table.owners, worker));
      EXPECT_LE(share - (bucket_count / workers.size()), 1U);
      dealt += share;
    }
    EXPECT_EQ(dealt, bucket_count);
  }
}

}  // namespace
}  // namespace gyre::node
