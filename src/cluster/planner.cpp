#include "cluster/planner.hpp"

#include <algorithm>

namespace gyre::cluster {
namespace {

// Calls to the Sessions of a move wait until it ends, so each is kept small.
constexpr std::ptrdiff_t most_shards_per_move = 64;

/// By node, how many shards it has beyond its share.
using Surplus = std::map<NodeId, std::ptrdiff_t>;

std::vector<NodeId>& owners_in(Table& table, Role role) {
  return table.owners.at(static_cast<std::size_t>(role));
}

void apply(std::vector<NodeId>& owners, const ShardMove& move) {
  std::fill(owners.begin() + move.shards.first, owners.begin() + move.shards.end, move.to);
}

void end_moves(Table& table, const Members& members) {
  std::erase_if(table.moves, [&](const ShardMove& move) {
    if (!members.contains(move.from) || !members.contains(move.to)) {
      return true;
    }
    const Member::Handed& handed = members.at(move.from).handed;
    if (handed.move == move.number && !handed.failure) {
      apply(owners_in(table, move.shards.role), move);
      table.losses += move.is_forced ? 1 : 0;
    }
    return handed.move == move.number;
  });
}

// Only nodes with shards have a say, or else new ones with a bad certificate could outvote them.
void judge_nodes(Table& table, const Members& members) {
  std::set<NodeId> owners;
  for (const std::vector<NodeId>& of_role : table.owners) {
    owners.insert(of_role.begin(), of_role.end());
  }
  table.nodes.clear();
  for (const auto& [id, member] : members) {
    std::size_t voters = 1;
    std::size_t accusers = 0;
    for (const auto& [other_id, other] : members) {
      if (other_id != id && owners.contains(other_id)) {
        ++voters;
        accusers += other.unreachable.count(id);
      }
    }
    const MemberState own = member.is_leaving ? MemberState::leaving : MemberState::serving;
    table.nodes[id] = 2 * accusers > voters ? MemberState::isolated : own;
  }
}

// It counts the moves that are under way as done. The shards that do not divide evenly stay with
// the nodes that have the most.
Surplus find_surplus(Table& table, const Members& members, Role role) {
  std::vector<NodeId> owners = owners_in(table, role);
  for (const ShardMove& move : table.moves) {
    if (move.shards.role == role) {
      apply(owners, move);
    }
  }
  Surplus surplus;
  std::vector<NodeId> takers;
  for (const auto& [id, member] : members) {
    surplus[id] = std::ranges::count(owners, id);
    if (member.roles.contains(role) && table.nodes.at(id) == MemberState::serving) {
      takers.push_back(id);
    }
  }
  std::ranges::sort(takers, {}, [&](NodeId id) { return std::pair(-surplus.at(id), id); });
  for (std::size_t index = 0; index < takers.size(); ++index) {
    surplus[takers[index]] -=
        static_cast<std::ptrdiff_t>((shard_count + takers.size() - 1 - index) / takers.size());
  }
  return surplus;
}

// A node that is leaving is better than none, since it has work of its own to finish.
void deal_orphans(Table& table, const Members& members, Role role) {
  Surplus surplus = find_surplus(table, members, role);
  NodeId last_resort = 0;
  for (const auto& [id, member] : members) {
    last_resort = member.roles.contains(role) && table.nodes.at(id) == MemberState::leaving
                      ? id
                      : last_resort;
  }
  bool has_lost = false;
  auto taker = surplus.begin();
  for (NodeId& owner : owners_in(table, role)) {
    if (!members.contains(owner)) {
      taker = std::find_if(taker, surplus.end(), [](const auto& each) { return each.second < 0; });
      has_lost = has_lost || owner != 0;
      owner = taker != surplus.end() ? taker->first : last_resort;
      if (taker != surplus.end()) {
        ++taker->second;
      }
    }
  }
  table.losses += has_lost ? 1 : 0;
}

// Empty if the node has none of that kind.
Shards next_run(const std::vector<NodeId>& owners, Role role, NodeId id, const Member& member,
                bool is_stuck) {
  const auto is_free = [&](Shard shard) {
    return owners[shard] == id && std::ranges::none_of(member.stuck, [&](const Shards& each) {
             return each.role == role && each.contains(shard);
           });
  };
  Shards run{role};
  if (is_stuck) {
    const auto found = std::ranges::find_if(member.stuck, [&](const Shards& each) {
      return each.role == role && each.first < shard_count && owners[each.first] == id;
    });
    run.first = run.end = found != member.stuck.end() ? found->first : 0;
    while (found != member.stuck.end() && run.end < std::min(found->end, shard_count) &&
           owners[run.end] == id) {
      ++run.end;
    }
    return run;
  }
  while (run.first < shard_count && !is_free(run.first)) {
    ++run.first;
  }
  for (run.end = run.first; run.end < shard_count && is_free(run.end);) {
    ++run.end;
  }
  return run;
}

void begin_moves(Table& table, const Members& members, Role role, const std::set<Way>& avoided,
                 bool of_stuck) {
  Surplus surplus = find_surplus(table, members, role);
  for (auto& [from, spare] : surplus) {
    if (spare <= 0 || std::ranges::find(table.moves, from, &ShardMove::from) != table.moves.end()) {
      continue;
    }
    Shards run = next_run(owners_in(table, role), role, from, members.at(from), of_stuck);
    const bool is_forced = table.nodes.at(from) == MemberState::isolated;
    const auto poorest = std::ranges::min_element(surplus, {}, [&](const auto& each) {
      const bool is_barred = avoided.contains({from, each.first}) ||
                             (!is_forced && members.at(from).unreachable.contains(each.first));
      return is_barred ? PTRDIFF_MAX : each.second;
    });
    if (poorest->second >= 0 || run.first == run.end) {
      continue;
    }
    const auto count = std::min<std::ptrdiff_t>(
        {run.end - run.first, spare, -poorest->second, most_shards_per_move});
    run.end = static_cast<Shard>(run.first + count);
    table.moves.push_back({++table.last_move, run, from, poorest->first, is_forced});
    spare -= count;
    poorest->second += count;
  }
}

}  // namespace

Table next_table(Table table, const Members& members, const std::set<Way>& avoided) {
  end_moves(table, members);
  judge_nodes(table, members);
  for (const Role role : all_roles) {
    deal_orphans(table, members, role);
  }
  for (const bool of_stuck : {false, true}) {
    // Most Sessions are of the logic role, so that goes first.
    for (const Role role : {Role::logic, Role::data, Role::access}) {
      begin_moves(table, members, role, avoided, of_stuck);
    }
  }
  return table;
}

}  // namespace gyre::cluster
