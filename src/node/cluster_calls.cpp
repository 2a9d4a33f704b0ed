#include "node/cluster_calls.hpp"

#include <fmt/core.h>

#include "app/kept_call.hpp"
#include "app/runtime.hpp"
#include "core/random.hpp"
#include "node/nodes.hpp"

namespace gyre::node {
namespace {

// The last of each role's is for its Services.
constexpr std::size_t lanes_in_role = shard_count + 1;
constexpr Duration tick{20};
// Beyond the lease, by when a dead node's shards have new owners.
constexpr Duration extra_patience = std::chrono::seconds(2);

}  // namespace

class ClusterCalls::Tracked final : public HeldCall,
                                    public Caller,
                                    public gyre::Link<Tracked>,
                                    public pool::Allocated {
 public:
  Tracked(ClusterCalls& calls, Lane& its_lane, const Call& call)
      : lane(its_lane), kept(call), calls_(calls) {}
  ~Tracked() override { end_holding(); }

  void begin_holding() {
    calls_.held_bytes_ += std::exchange(is_held_, true) ? 0 : kept.size();
    held_since = std::min(held_since, calls_.nodes_.runtime().loop().now());
  }

  void follow(HeldCall& held) {
    end_holding();
    held.report_to(*this);
    calls_.sent_.push_back(*this);
    ++lane.outstanding;
  }

  void finish(Outcome outcome) {
    report(std::move(outcome));
    delete this;
  }

  Lane& lane;
  KeptCall kept;
  TimePoint held_since = never;

 private:
  void end_holding() { calls_.held_bytes_ -= std::exchange(is_held_, false) ? kept.size() : 0; }

  void come_back() {
    if (--lane.outstanding == 0 && lane.is_holding()) {
      calls_.reconsider();
    }
  }

  void on_outcome(Outcome outcome) override {
    if (outcome.code == declined) [[unlikely]] {
      calls_.hold(*this, lane.returned);
      come_back();
    } else {
      come_back();
      finish(std::move(outcome));
    }
  }

  // It was parked in this node, which says for itself whether it still owns the shard.
  void on_retry(const Call& call) override {
    Outcome outcome;
    if (HeldCall* held = calls_.nodes_.peers().submit(call, outcome)) {
      held->report_to(*this);
    } else {
      on_outcome(std::move(outcome));
    }
  }

  bool on_abandoned() override {
    bool will_not_run = true;
    if (!is_held_) {
      will_not_run = abandon();
      come_back();
    }
    delete this;
    return will_not_run;
  }

  ClusterCalls& calls_;
  bool is_held_ = false;
};

ClusterCalls::ClusterCalls(Nodes& nodes) : nodes_(nodes), lanes_(all_roles.size() * lanes_in_role) {
  for (std::size_t index = 0; index < lanes_.size(); ++index) {
    lanes_[index].role = all_roles.at(index / lanes_in_role);
  }
}

ClusterCalls::~ClusterCalls() {
  for (Lane& lane : holding_) {
    sent_.splice(lane.returned);
    sent_.splice(lane.fresh);
  }
  while (Tracked* call = sent_.pop_front()) {
    delete call;
  }
}

ClusterCalls::Lane& ClusterCalls::lane_of(Role role, const Call& call) {
  const bool is_service = call.purpose == Call::Purpose::service;
  return lanes_[(std::to_underlying(role) * lanes_in_role) +
                (is_service ? shard_count : shard_of(call.slot))];
}

HeldCall* ClusterCalls::submit(Role role, const Call& call, Outcome& outcome) {
  Lane& lane = lane_of(role, call);
  if (!lane.is_holding()) [[likely]] {
    HeldCall* held = send(lane, call, outcome);
    if (held != nullptr && call.purpose == Call::Purpose::session) {
      auto* tracked = new Tracked(*this, lane, call);
      tracked->follow(*held);
      return tracked;
    }
    if (outcome.code != declined) {
      return held;
    }
    outcome = {};
  }
  if (!ParkedCalls::has_room(held_bytes_, outcome)) {
    return nullptr;
  }
  auto* tracked = new Tracked(*this, lane, call);
  hold(*tracked, lane.fresh);
  return tracked;
}

HeldCall* ClusterCalls::send(Lane& lane, const Call& call, Outcome& outcome) {
  if (call.purpose == Call::Purpose::service) {
    return send_to_any(lane.role, call, outcome);
  }
  const ClusterView& view = nodes_.view();
  const NodeId owner = view.owner_of(lane.role, shard_of(call.slot));
  if (view.self == 0 || owner == 0 || (lane.outstanding > 0 && lane.sent_to != owner))
      [[unlikely]] {
    refuse_or_hold(lane.role, outcome);
    return nullptr;
  }
  lane.sent_to = owner;
  lane.sent_in = view.serial;
  if (owner == view.self) {
    return nodes_.peers().submit(call, outcome);
  }
  Route* route = nodes_.route_to(owner);
  if (OutboundLink* link = route != nullptr ? route->link() : nullptr) [[likely]] {
    return link->send(call, outcome);
  }
  outcome = route != nullptr && route->trouble()
                ? Outcome::failure(Code::unavailable, *route->trouble())
                : Outcome{.code = declined};
  return nullptr;
}

// To the node with the fewest of this worker's calls. One that is leaving is better than none.
HeldCall* ClusterCalls::send_to_any(Role role, const Call& call, Outcome& outcome) {
  OutboundLink* best = nullptr;
  std::tuple<bool, std::size_t, std::uint64_t> best_cost;
  const std::string* trouble = nullptr;
  bool is_connecting = false;
  for (const auto& [id, node] : nodes_.view().nodes) {
    Route* route = node.roles.contains(role) ? nodes_.route_to(id) : nullptr;
    if (route == nullptr) {
      continue;
    }
    if (OutboundLink* link = route->link()) {
      const std::tuple cost{!node.is_in_service, link->call_count(), draw_random()};
      if (best == nullptr || cost < best_cost) {
        best = link;
        best_cost = cost;
      }
    } else if (route->trouble()) {
      trouble = &*route->trouble();
    } else {
      is_connecting = is_connecting || node.is_in_service || best == nullptr;
    }
  }
  if (best != nullptr && !(std::get<bool>(best_cost) && is_connecting)) {
    return best->send(call, outcome);
  }
  if (trouble != nullptr && !is_connecting) {
    outcome = Outcome::failure(Code::unavailable, *trouble);
  } else {
    refuse_or_hold(role, outcome);
  }
  return nullptr;
}

void ClusterCalls::refuse_or_hold(Role role, Outcome& outcome) const {
  const ClusterView& view = nodes_.view();
  const bool is_hosted = std::ranges::any_of(
      view.nodes, [&](const auto& entry) { return entry.second.roles.contains(role); });
  outcome =
      view.self == 0 || is_hosted
          ? Outcome{.code = declined}
          : Outcome::failure(Code::unavailable,
                             fmt::format("no node of the cluster has the role {}", name_of(role)));
}

void ClusterCalls::hold(Tracked& call, List<Tracked>& queue) {
  call.begin_holding();
  queue.push_back(call);
  holding_.push_back(call.lane);
  if (!is_set()) {
    nodes_.runtime().loop().set_timer(*this, tick);
  }
}

void ClusterCalls::reconsider() {
  nodes_.runtime().loop().post(*this);
}

// A call that was declined under this view is tried again only now and then.
void ClusterCalls::visit_lanes(bool is_tick) {
  List<Lane> batch;
  batch.splice(holding_);
  while (Lane* lane = batch.pop_front()) {
    if (lane->returned.empty() ||
        (lane->outstanding == 0 && (is_tick || lane->sent_in != nodes_.view().serial))) {
      send_held(*lane);
    }
    if (lane->is_holding()) {
      holding_.push_back(*lane);
    }
  }
  if (!holding_.empty() && !is_set()) {
    nodes_.runtime().loop().set_timer(*this, tick);
  }
}

void ClusterCalls::send_held(Lane& lane) {
  const TimePoint now = nodes_.runtime().loop().now();
  lane.returned.splice(lane.fresh);
  // A method that runs on the spot may make calls, which the lane holds behind these.
  while (!lane.returned.empty()) {
    Tracked& call = lane.returned.front();
    Outcome outcome;
    if (HeldCall* held = send(lane, call.kept.view(), outcome)) {
      call.follow(*held);
    } else if (outcome.code != declined) {
      call.finish(std::move(outcome));
    } else if (now - call.held_since > nodes_.lease() + extra_patience) {
      call.finish(
          Outcome::failure(Code::unavailable,
                           nodes_.view().self == 0
                               ? "this node has not been able to join its cluster"
                               : fmt::format("no node with the role {} has taken the call in time",
                                             name_of(lane.role))));
    } else {
      // They go before whatever is fresh, but after any that is declined meanwhile.
      lane.returned.splice(lane.fresh);
      lane.fresh.splice(lane.returned);
      return;
    }
  }
  if (!lane.fresh.empty()) {
    reconsider();
  }
}

}  // namespace gyre::node
