#include "cluster/leader.hpp"

#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

#include "app/wall_clock.hpp"
#include "cluster/planner.hpp"

namespace gyre::cluster {
namespace {

// Each try holds up the calls to its shards.
constexpr Duration rest_after_failed_move = std::chrono::seconds(2);
constexpr Duration pause_after_failed_write{100};

class Leader {
 public:
  explicit Leader(Seat& seat) : seat_(seat) {}

  Step<> run() {
    while (true) {
      co_await seat_.until([&] { return !resting_.empty() || plan(); });
      if (const std::optional<Table> next = plan()) {
        co_await write(*next);
      } else {
        co_await any(sleep(pause_after_failed_write),
                     seat_.until([&] { return plan().has_value(); }));
      }
    }
  }

 private:
  // Nothing unless this node leads, and the table should change.
  std::optional<Table> plan() {
    const Roster& roster = seat_.roster();
    std::erase_if(resting_, [](const auto& entry) { return entry.second <= Clock::now(); });
    if (seat_.self() == 0 || seat_.self() != roster.members.begin()->first || roster.fault) {
      return std::nullopt;
    }
    for (const ShardMove& move : roster.table.moves) {
      const auto source = roster.members.find(move.from);
      if (source != roster.members.end() && source->second.handed.move == move.number &&
          source->second.handed.failure) {
        resting_[{move.from, move.to}] = Clock::now() + rest_after_failed_move;
      }
    }
    std::set<Way> avoided;
    for (const auto& [way, end] : resting_) {
      avoided.insert(way);
    }
    Table next = roster.table;
    if (roster.table_revision == 0) {
      // Nodes may remember the numbers of a table that has been deleted.
      next.epoch = next.last_move = static_cast<std::uint64_t>(wall_now());
    }
    next = next_table(std::move(next), roster.members, avoided);
    if (next == roster.table) {
      return std::nullopt;
    }
    ++next.epoch;
    return next;
  }

  Step<> write(const Table& next) {
    const Revision revision = seat_.roster().table_revision;
    Transaction change{.if_modified_at = {{seat_.key(table_key), revision}},
                       .if_created_at = {{seat_.own_key(), static_cast<Revision>(seat_.self())}},
                       .puts = {{seat_.key(table_key), next.to_text()}}};
    try {
      co_await seat_.etcd().commit(std::move(change));
    } catch (const Error& error) {
      log::debug("cannot write the cluster's table", {{"error", error.message()}});
    }
    co_await any(sleep(pause_after_failed_write),
                 seat_.until([&] { return seat_.roster().table_revision != revision; }));
  }

  Seat& seat_;
  std::map<Way, TimePoint> resting_;
};

}  // namespace

Step<> keep_table(Seat& seat) {
  Leader leader(seat);
  co_await leader.run();
}

}  // namespace gyre::cluster
