#include "cluster/briefing.hpp"

#include <algorithm>

#include <gyre/core/combine.hpp>
#include <gyre/reflect/json.hpp>

#include "node/memory_file.hpp"
#include "node/meters.hpp"

namespace gyre::cluster {
namespace {

using node::Child;
using node::ClusterView;
using Kind = node::ChannelMessage::Kind;

// This part of the lease is given up, for etcd's clock to run faster than the node's.
constexpr int margin_fraction = 10;
constexpr Duration longest_settling = std::chrono::seconds(5);

}  // namespace

Briefing::Briefing(node::Crew& crew, Seat& seat,
                   const std::optional<node::Succession::OfCluster>& inherited)
    : crew_(crew), seat_(seat) {
  if (inherited) {
    view_ = inherited->view;
    serves_until_ = TimePoint(Clock::duration(inherited->serves_until));
    send_lease();
    send_view();
  }
}

// The view goes first, so that the time of a new lease never covers the shards of a lost one.
void Briefing::update() {
  const bool has_lost_lease = view_.self != 0 && view_.nodes.at(view_.self).token !=
                                                     static_cast<std::uint64_t>(seat_.lease());
  if (seat_.is_informed() || has_lost_lease) {
    if (ClusterView next = make_view(); next != view_) {
      report_changes(next);
      view_ = std::move(next);
      send_view();
      see_off_leavers();
    }
  }
  const TimePoint until =
      seat_.held_until() - (crew_.release().settings.cluster.lease / margin_fraction);
  if (seat_.lease() != 0 && until > serves_until_) {
    serves_until_ = until;
    send_lease();
  }
}

void Briefing::see_off_leavers() {
  const Table& table = seat_.roster().table;
  std::set<NodeId> gone;
  for (const auto& [id, state] : table.nodes) {
    if (state == MemberState::leaving && table.owns_nothing(id)) {
      gone.insert(id);
    }
  }
  if (!std::ranges::includes(seat_.record.seen_off, gone)) {
    seat_.record.seen_off = std::move(gone);
    seat_.publish();
  }
}

// The clock goes on across an upgrade, so the serial does too.
void Briefing::send_view() {
  view_.serial = std::max<std::uint64_t>(view_.serial + 1, Clock::now().time_since_epoch().count());
  crew_.keep_told(Kind::view, "", node::write_value(view_));
  metrics::series(crew_.loop(), node::meters::cluster_nodes)
      .set(static_cast<double>(view_.nodes.size()));
  for (const Role role : all_roles) {
    const std::size_t shards =
        view_.self != 0
            ? std::ranges::count(view_.owners.at(static_cast<std::size_t>(role)), view_.self)
            : 0;
    metrics::series(crew_.loop(), node::meters::cluster_slots, {name_of(role)})
        .set(static_cast<double>(shards) * slot_count / shard_count);
  }
}

void Briefing::send_lease() {
  crew_.keep_told(Kind::lease, to_json(serves_until_.time_since_epoch().count()));
}

ClusterView Briefing::make_view() const {
  const auto& [members, table, revision, live, fault] = seat_.roster();
  ClusterView view{.serial = view_.serial,
                   .epoch = table.epoch,
                   .losses = table.losses,
                   .self = table.nodes.contains(seat_.self()) ? seat_.self() : 0,
                   .owners = table.owners,
                   .listed = seat_.listed()};
  std::set<NodeId> suspects;
  for (const auto& [id, member] : members) {
    suspects.insert(member.unreachable.begin(), member.unreachable.end());
  }
  for (const auto& [id, member] : members) {
    if (const auto state = table.nodes.find(id); state != table.nodes.end()) {
      view.nodes[id] = {member.name,
                        member.address,
                        static_cast<std::uint64_t>(member.lease),
                        member.roles,
                        state->second == MemberState::serving,
                        suspects.contains(id),
                        member.deaths};
    }
  }
  for (const ShardMove& move : table.moves) {
    if (move.to == view.self || (move.from == view.self && move.number == begun_)) {
      view.moves.push_back(move);
    }
  }
  return view;
}

void Briefing::report_changes(const ClusterView& next) const {
  if (view_.self != 0 && next.self != view_.self && !seat_.record.is_leaving) {
    log::error(
        "this node has lost its place in the cluster, and its in-memory Sessions; joining again");
  }
  for (const auto& [id, node] : view_.nodes) {
    if (!next.nodes.contains(id) && id != view_.self) {
      log::info("a node has left", {{"node", node.name}});
    }
  }
  for (const auto& [id, node] : next.nodes) {
    if (!view_.nodes.contains(id)) {
      log::info(id == next.self ? "joined the cluster" : "a node has joined",
                {{"node", node.name}});
    }
  }
}

const ShardMove* Briefing::find_own_move() const {
  const std::vector<ShardMove>& moves = seat_.roster().table.moves;
  const auto found = std::ranges::find(moves, seat_.self(), &ShardMove::from);
  return found != moves.end() ? &*found : nullptr;
}

Step<> Briefing::hand_shards_over(Mutex& one_change) {
  while (true) {
    co_await seat_.until([this] { return find_own_move() != nullptr; });
    const Mutex::Guard turn = co_await one_change.lock();
    if (const ShardMove* found = find_own_move()) {
      const ShardMove move = *found;
      const auto until_over = [&]() -> Step<> {
        co_await seat_.until(
            [&] { return find_own_move() == nullptr || *find_own_move() != move; });
      };
      co_await any(hand_over(move), until_over());
      co_await until_over();
    }
  }
}

// A worker that ends meanwhile has lost its Sessions anyway.
Step<std::optional<std::string>> Briefing::order_all(const ShardMove& move, node::MoveStage stage) {
  std::vector<const Child*> asked;
  for (Child& child : crew_.children()) {
    if (child.state() == Child::State::serving || child.state() == Child::State::draining) {
      child.order(
          {.verb = node::Order::Verb::hand_over_shards, .shard_move = move, .stage = stage});
      asked.push_back(&child);
    }
  }
  co_await crew_.until([&] { return std::ranges::none_of(asked, &Child::owes_answer); });
  for (const Child* child : asked) {
    if (child->answer() && child->answer()->failure) {
      co_return child->answer()->failure;
    }
  }
  co_return std::nullopt;
}

// So that one Session which cannot move holds back as few others as may be.
void Briefing::note_stuck(Shards shards, bool has_failed) {
  std::vector<Shards>& stuck = seat_.record.stuck;
  std::erase_if(stuck, [&](const Shards& each) {
    return view_.owner_of(each.role, each.first) != view_.self ||
           (each.role == shards.role && each.first < shards.end && shards.first < each.end);
  });
  const auto middle = static_cast<Shard>((shards.first + shards.end) / 2);
  for (const Shards half :
       {Shards{shards.role, shards.first, middle}, Shards{shards.role, middle, shards.end}}) {
    if (has_failed && half.first < half.end) {
      stuck.push_back(half);
    }
  }
}

Step<> Briefing::hand_over(ShardMove move) {
  using enum node::MoveStage;
  begun_ = move.number;
  update();
  Member::Handed handed{move.number};
  for (const TimePoint end = Clock::now() + longest_settling;;) {
    handed.failure = co_await order_all(move, settle);
    if (handed.failure) {
      break;
    }
    handed.failure = co_await order_all(move, freeze);
    if (!handed.failure || Clock::now() >= end) {
      break;
    }
  }
  if (!handed.failure) {
    handed.failure = co_await order_all(move, send);
  }
  note_stuck(move.shards, handed.failure.has_value());
  if (handed.failure) {
    log::warning("cannot hand slots to another node", {{"error", *handed.failure}});
  } else if (move.is_forced) {
    log::warning(
        "dropping slots and their in-memory Sessions, as most nodes cannot reach this one");
  }
  seat_.record.handed = std::move(handed);
  seat_.publish();
}

}  // namespace gyre::cluster
