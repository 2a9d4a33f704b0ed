#include "cluster/records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <gyre/reflect/json.hpp>

#include "reflect/state.hpp"

namespace gyre::cluster {
namespace {

constexpr int table_format = 1;

struct Run {
  NodeId owner = 0;
  Shard count = 0;
};

struct StoredTable {
  int format = 0;
  std::uint64_t epoch = 0;
  std::uint64_t losses = 0;
  std::uint64_t last_move = 0;
  std::map<NodeId, MemberState> nodes = {};
  /// By role, from the first shard on.
  std::array<std::vector<Run>, all_roles.size()> runs = {};
  std::vector<ShardMove> moves = {};
};

struct Format {
  int format = 0;
};

}  // namespace

std::string Table::to_text() const {
  StoredTable stored{table_format, epoch, losses, last_move, nodes, {}, moves};
  for (std::size_t role = 0; role < owners.size(); ++role) {
    std::vector<Run>& runs = stored.runs.at(role);
    for (const NodeId owner : owners.at(role)) {
      if (runs.empty() || runs.back().owner != owner) {
        runs.push_back({owner});
      }
      ++runs.back().count;
    }
  }
  return to_json(stored);
}

Table Table::from_text(std::string_view text) {
  if (const int format = from_json<Format>(text).format; format != table_format) {
    throw Error(Code::conflict,
                fmt::format("it is in format {}, and this Gyre knows only format {}", format,
                            table_format));
  }
  auto stored = from_json<StoredTable>(text);
  Table table{stored.epoch, stored.losses,          stored.last_move, std::move(stored.nodes),
              {},           std::move(stored.moves)};
  bool is_whole = std::ranges::all_of(table.moves, [](const ShardMove& move) {
    return move.shards.first < move.shards.end && move.shards.end <= shard_count;
  });
  for (std::size_t role = 0; role < table.owners.size(); ++role) {
    std::vector<NodeId>& owners = table.owners.at(role);
    for (const Run& run : stored.runs.at(role)) {
      owners.resize(std::min<std::size_t>(owners.size() + run.count, shard_count + 1), run.owner);
    }
    is_whole = is_whole && owners.size() == shard_count;
  }
  if (!is_whole) {
    throw Error(Code::invalid_argument,
                fmt::format("it does not have {} shards for each role", shard_count));
  }
  return table;
}

std::size_t Table::count_of(NodeId node, Role role) const {
  return std::ranges::count(owners.at(static_cast<std::size_t>(role)), node);
}

bool Table::owns_nothing(NodeId node) const {
  return std::ranges::all_of(all_roles, [&](Role role) { return count_of(node, role) == 0; });
}

Roster Roster::read(const Entries& entries) {
  Roster roster;
  for (const auto& [key, entry] : entries) {
    try {
      if (key == table_key) {
        roster.table_revision = entry.modified;
        roster.table = Table::from_text(entry.value);
      } else if (key.starts_with(settings_folder)) {
        roster.settings[key.substr(settings_folder.size())] = entry.value;
      } else if (key.starts_with(nodes_folder)) {
        Member member;
        reflect::read_state(reflect::type_of<Member>(), &member, entry.value);
        member.lease = entry.lease;
        roster.members[entry.created] = std::move(member);
      }
    } catch (const Error& error) {
      roster.fault =
          fmt::format(R"(cannot read the cluster's "{}" in etcd: {})", key, error.message());
    }
  }
  return roster;
}

// A failure may quote any bytes, which ordinary JSON cannot hold.
std::string to_text(const Member& member) {
  Buffer json;
  reflect::write_state(reflect::type_of<Member>(), &member, json);
  return std::string(json.view());
}

}  // namespace gyre::cluster
