#include "cluster/planner.hpp"

#include <gmock/gmock.h>

#include <random>

namespace gyre::cluster {
namespace {

using ::testing::HasSubstr;

// A leader and its members, with no etcd between them.
struct Plan {
  void join(std::set<Role> roles = {Role::logic}) { members[++last_id].roles = std::move(roles); }

  // Each source ends its move, as `succeeds` says. Gives how many shards have changed hands.
  std::size_t settle(const std::function<bool()>& succeeds = [] { return true; }) {
    std::size_t moved = 0;
    while (true) {
      const Table before = std::exchange(table, next_table(table, members));
      EXPECT_EQ(Table::from_text(table.to_text()), table);
      moved += check_change_from(before);
      if (table == before && table.moves.empty()) {
        return moved;
      }
      for (const ShardMove& move : table.moves) {
        members.at(move.from).handed = {
            move.number, succeeds() ? std::nullopt : std::optional<std::string>("no")};
      }
    }
  }

  // A shard leaves a living node only by a move that the node has said it is ready for.
  std::size_t check_change_from(const Table& before) const {
    std::size_t moved = 0;
    for (std::size_t role = 0; role < all_roles.size(); ++role) {
      for (Shard shard = 0; shard < shard_count; ++shard) {
        const NodeId from = before.owners.at(role)[shard];
        const NodeId to = table.owners.at(role)[shard];
        moved += from != to ? 1 : 0;
        if (from != to && members.contains(from)) {
          EXPECT_TRUE(std::ranges::any_of(before.moves, [&](const ShardMove& move) {
            return move.from == from && move.to == to && move.shards.contains(shard) &&
                   members.at(from).handed == Member::Handed{move.number};
          }));
        }
      }
    }
    return moved;
  }

  Table table;
  Members members;
  NodeId last_id = 0;
};

TEST(Planner, KeepsEqualSharesAndMovesOnlyWhatItMust) {
  std::mt19937 random(1);
  Plan plan;
  plan.join();
  plan.settle();
  for (int round = 0; round < 40; ++round) {
    const auto chosen =
        std::next(plan.members.begin(), static_cast<long>(random() % plan.members.size()));
    std::size_t needed = plan.table.count_of(chosen->first, Role::logic);
    const auto change = plan.members.size() < 2 ? 0 : random() % 4;
    if (change < 2) {
      plan.join();
      needed = shard_count / plan.members.size();
    } else if (change == 2) {
      chosen->second.is_leaving = true;
    } else {
      plan.members.erase(chosen);
    }
    const std::uint64_t losses = plan.table.losses;
    EXPECT_EQ(plan.settle([&] { return random() % 4 != 0; }), needed) << "round " << round;
    EXPECT_EQ(plan.table.losses, losses + (change == 3 ? 1 : 0));
    std::erase_if(plan.members, [](const auto& entry) { return entry.second.is_leaving; });
    for (const auto& [id, member] : plan.members) {
      EXPECT_LE(plan.table.count_of(id, Role::logic) - (shard_count / plan.members.size()), 1);
    }
  }
}

TEST(Planner, DealsEachRoleToItsOwnNodesAndLeavesTheLastOneItsShards) {
  Plan plan;
  plan.join({Role::access});
  plan.join({Role::logic, Role::access});
  plan.settle();
  EXPECT_EQ(plan.table.count_of(0, Role::data), shard_count);
  plan.members.at(2).is_leaving = true;
  plan.settle();
  EXPECT_EQ(plan.table.count_of(2, Role::logic), shard_count);
  EXPECT_EQ(plan.table.count_of(1, Role::access), shard_count);
}

TEST(Planner, TakesTheShardsOfANodeThatMostOwnersCannotReach) {
  Plan plan;
  for (int count = 0; count < 3; ++count) {
    plan.join();
  }
  plan.settle();
  for (int count = 0; count < 4; ++count) {
    plan.join();
    plan.members.at(plan.last_id).unreachable = {1};
  }
  EXPECT_EQ(next_table(plan.table, plan.members).nodes.at(1), MemberState::serving);
  std::erase_if(plan.members, [](const auto& entry) { return entry.first > 3; });

  plan.members.at(1).unreachable = {2, 3};
  plan.members.at(2).unreachable = {1};
  EXPECT_EQ(plan.settle(), 0);
  plan.members.at(3).unreachable = {1};
  plan.settle();
  EXPECT_EQ(plan.table.count_of(1, Role::logic), 0);
  EXPECT_GT(plan.table.losses, 0);
}

TEST(Planner, MovesWhatIsStuckLastAndLeavesNoShardUnownedWhileAllAreLeaving) {
  Plan plan;
  plan.join({Role::logic, Role::data});
  plan.settle();
  plan.join({Role::logic, Role::data});
  plan.members.at(1).is_leaving = true;
  plan.members.at(1).stuck = {{Role::logic, 0, 32}};
  plan.settle([&] {
    const bool is_last =
        plan.table.count_of(1, Role::logic) + plan.table.count_of(1, Role::data) == 32;
    EXPECT_EQ(plan.table.moves.front().shards == plan.members.at(1).stuck.front(), is_last);
    return true;
  });
  EXPECT_TRUE(plan.table.owns_nothing(1));
  plan.members.erase(2);
  plan.settle();
  EXPECT_EQ(plan.table.count_of(1, Role::logic), shard_count);
}

TEST(Planner, RefusesADamagedTable) {
  std::string text = Table().to_text();
  text.replace(text.find("1024"), 4, "1023");
  EXPECT_THAT(Roster::read({{"table", {text}}}).fault.value(), HasSubstr("1024 shards"));
}

}  // namespace
}  // namespace gyre::cluster
