#include "node/scaling.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gyre::node {
namespace {

constexpr unsigned most_failures_in_a_row = 3;

Child& child_with(Crew& crew, WorkerId id) {
  return *std::ranges::find(crew.children(), id, &Child::id);
}

Step<> until_all_have_table(Crew& crew) {
  co_await crew.until([&] {
    return std::ranges::all_of(crew.children(),
                               [](const Child& child) { return !child.owes_answer(); });
  });
}

Step<> try_move(Crew& crew, Move move) {
  Child& source = child_with(crew, move.from);
  const Child& target = child_with(crew, move.to);
  const pid_t target_pid = target.pid();
  SlotTable table = crew.table();
  try {
    source.order({.verb = Order::Verb::hand_over, .move = move});
    co_await crew.answer_of(source);
    if (target.pid() != target_pid) {
      throw Error(Code::unavailable, fmt::format("worker {} ended meanwhile", target.index()));
    }
    table.apply(move);
  } catch (const Error&) {
    crew.publish(table);
    throw;
  }
  crew.publish(table);
}

Step<> make_moves(Crew& crew, std::function<std::optional<Move>()> next_move) {
  unsigned failures = 0;
  while (const std::optional<Move> move = next_move()) {
    try {
      co_await crew.until_serving(std::vector{move->from, move->to});
      co_await try_move(crew, *move);
      failures = 0;
    } catch (const Error& error) {
      if (Context::current().is_cancelled()) {
        throw;
      }
      if (++failures == most_failures_in_a_row) {
        throw Error(
            error.code(),
            fmt::format("cannot move Sessions: {}. Each is still served where it is; run gyre "
                        "scale to finish",
                        error.message()));
      }
      log::warning("trying a move again", {{"error", error.message()}});
    }
  }
  // Only then has every call for a worker that is leaving been sent to it.
  co_await until_all_have_table(crew);
}

Step<> until_retired(Crew& crew) {
  co_await crew.until([&] {
    return std::ranges::none_of(crew.children(), [](const Child& child) {
      return child.state() == Child::State::retiring;
    });
  });
}

void share_limits_among(Crew& crew, unsigned count) {
  SlotTable table = crew.table();
  table.worker_count = count;
  crew.publish(std::move(table));
}

}  // namespace

Step<> scale(Crew& crew, unsigned count) {
  if (count < 1 || count > bucket_count) {
    throw Error(Code::invalid_argument,
                fmt::format("a node has from 1 to {} workers", bucket_count));
  }
  // An upgrade may have broken off, and Sessions must not move back to its old code. If one of its
  // old workers has crashed since, an index has two workers, of which the later stays.
  co_await renew_workers(crew);
  std::map<unsigned, WorkerId> staying;
  for (const Child& child : crew.children()) {
    if (child.index() < count) {
      staying[child.index()] = child.id();
    }
  }
  std::vector<unsigned> missing;
  for (unsigned index = 0; index < count; ++index) {
    if (!staying.contains(index)) {
      missing.push_back(index);
    }
  }
  try {
    for (const Child* added : co_await crew.add(missing)) {
      staying[added->index()] = added->id();
    }
  } catch (const Error&) {
    crew.dispatcher().close_datagram_sockets_from(static_cast<unsigned>(staying.size()));
    throw;
  }
  std::vector<WorkerId> ids;
  ids.reserve(staying.size());
  for (const auto& [index, id] : staying) {
    ids.push_back(id);
  }

  // While Sessions move, a worker's share of the limits is the larger of the two.
  share_limits_among(crew, std::min(count, crew.table().worker_count));
  co_await make_moves(crew, [&] { return crew.table().next_move_towards(ids); });
  share_limits_among(crew, count);
  for (auto child = crew.children().begin(); child != crew.children().end();) {
    Child& each = *child++;
    if (std::ranges::find(ids, each.id()) == ids.end()) {
      crew.retire(each);
    }
  }
  crew.dispatcher().close_datagram_sockets_from(count);
  co_await until_retired(crew);
}

Step<> renew_workers(Crew& crew) {
  std::vector<std::pair<unsigned, WorkerId>> old;
  for (const Child& child : crew.children()) {
    if (child.is_inherited()) {
      old.emplace_back(child.index(), child.id());
    }
  }
  for (const auto& [index, id] : old) {
    const auto found = std::ranges::find_if(crew.children(), [&](const Child& child) {
      return child.index() == index && child.id() != id && !child.is_inherited() &&
             child.state() != Child::State::retiring;
    });
    WorkerId heir = 0;
    if (found != crew.children().end()) {
      heir = found->id();
    } else {
      heir = (co_await crew.add(std::vector{index})).front()->id();
    }
    co_await make_moves(crew, [&] { return crew.table().next_move_between(id, heir); });
    crew.retire(child_with(crew, id));
  }
  co_await until_retired(crew);
}

}  // namespace gyre::node
