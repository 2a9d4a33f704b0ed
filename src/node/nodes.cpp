#include "node/nodes.hpp"

#include <cerrno>

#include <gyre/core/combine.hpp>
#include <gyre/observe/log.hpp>

#include "app/call_chain.hpp"
#include "app/feed.hpp"
#include "app/runtime.hpp"
#include "app/session.hpp"
#include "net/hosts.hpp"

namespace gyre::node {
namespace {

constexpr Duration longest_flush = std::chrono::seconds(1);
// The calls to the shards of a move wait meanwhile.
constexpr Duration longest_wait_for_link = std::chrono::seconds(2);
constexpr Duration refusal_report_period = std::chrono::seconds(10);

// One that cannot be reached is told to check for itself, when it next can be.
Step<> try_until_taken(std::shared_ptr<Route> route, Duration limit) {
  try {
    co_await timeout(limit, route->until_taken());
  } catch (const Error& error) {
    if (Context::current().is_cancelled() || error.code() == Code::overloaded) {
      throw;
    }
  }
}

}  // namespace

Nodes::Nodes(Runtime& runtime, Peers& peers, const ClusterSettings& settings)
    : runtime_(runtime),
      peers_(peers),
      tenure_(runtime.sessions().begin_tenure()),
      roles_(settings.roles),
      lease_(settings.lease),
      security_(settings) {
  runtime.loop().service<net::Hosts>().listed.emplace();
}

Nodes::~Nodes() {
  while (InboundLink* link = inbound_.pop_front()) {
    delete link;
  }
}

Route* Nodes::route_to(NodeId node) const {
  const auto found = routes_.find(node);
  return found != routes_.end() ? found->second.get() : nullptr;
}

bool Nodes::is_in_service(NodeId node) const {
  return view_.nodes.contains(node) && view_.nodes.at(node).is_in_service;
}

void Nodes::post(WorkerId worker, const Notice& notice) {
  if (Route* route = route_to(node_of(worker))) {
    route->post({notice.kind, notice.name, notice.payload, in_node(worker)});
  }
}

void Nodes::post_to_all(const Notice& notice) {
  for (const auto& [id, route] : routes_) {
    route->post(notice);
  }
}

Step<> Nodes::until_all_have_taken() {
  Scope scope;
  for (const auto& [id, route] : routes_) {
    scope.adopt(try_until_taken(route, forever));
  }
  co_await scope.join();
}

Step<> Nodes::flush_notices() {
  Scope scope;
  for (const auto& [id, route] : routes_) {
    if (route->has_posted()) {
      scope.adopt(try_until_taken(route, longest_flush));
    }
  }
  co_await scope.join();
}

void Nodes::hold_until(TimePoint moment) {
  tenure_.hold_until(moment);
}

void Nodes::accept(Descriptor socket) {
  inbound_.push_back(*new LinkFromNode(*this, std::move(socket)));
}

void Nodes::send_callers_away() {
  for (InboundLink& link : inbound_) {
    static_cast<LinkFromNode&>(link).say_farewell();
  }
}

void Nodes::report_refusal(const std::string& reason) {
  if (runtime_.loop().now() >= next_refusal_report_) {
    next_refusal_report_ = runtime_.loop().now() + refusal_report_period;
    log::warning("refusing a link from another node", {{"error", reason}});
  }
}

std::set<NodeId> Nodes::unreachable() const {
  std::set<NodeId> nodes;
  for (const auto& [id, route] : routes_) {
    if (route->is_unreachable()) {
      nodes.insert(id);
    }
  }
  return nodes;
}

void Nodes::on_route_changed() {
  calls_.reconsider();
  if (on_reach_changed) {
    on_reach_changed();
  }
}

void Nodes::set_view(ClusterView view) {
  const ClusterView before = std::exchange(view_, std::move(view));
  runtime_.loop().service<net::Hosts>().listed = view_.listed;
  peers_.set_view(view_.serial);
  renew_routes(before);
  if (before.self != view_.self) {
    // Another node may have had its shards since, even those that it is given again.
    tenure_.settle([](Role /*role*/, Shard /*shard*/) { return Tenure::Claim(); });
  }
  settle_shards();
  for (InboundLink& link : inbound_) {
    if (before.self != 0 && before.self != view_.self) {
      link.abort(ECONNRESET);
    } else {
      link.on_new_standing();
    }
  }
  mend_topics(before);
  on_route_changed();
}

void Nodes::renew_routes(const ClusterView& before) {
  std::erase_if(routes_, [&](const auto& entry) {
    const bool is_over = before.self != view_.self || !view_.nodes.contains(entry.first);
    if (is_over) {
      entry.second->close(before.self != view_.self ? "this node has lost its lease"
                                                    : "it has left the cluster");
    }
    return is_over;
  });
  for (const auto& [id, node] : view_.nodes) {
    if (view_.self == 0 || id == view_.self) {
      continue;
    }
    std::shared_ptr<Route>& route = routes_[id];
    route = route ? std::move(route) : std::make_shared<Route>(*this, id, node);
    if (node.is_suspect) {
      route->link();
    }
  }
}

void Nodes::settle_shards() {
  tenure_.settle([&](Role role, Shard shard) {
    Tenure::Claim claim{.is_owned = view_.self != 0 && view_.owner_of(role, shard) == view_.self};
    for (const ShardMove& move : view_.moves) {
      if (move.shards.role == role && move.shards.contains(shard)) {
        claim.move = move.number;
      }
    }
    return claim;
  });
}

void Nodes::join_again_at(NodeId node) {
  runtime_.feeds().join_again([&](const TopicPlan& plan, Slot slot) {
    return view_.owner_of(plan.options.role, shard_of(slot)) == node;
  });
}

void Nodes::mend_topics(const ClusterView& before) {
  Feeds& feeds = runtime_.feeds();
  if (before.self != view_.self) {
    // Nobody has told this worker what is out of date.
    runtime_.take({Notice::Kind::forget_all});
  }
  if (before.self != view_.self || before.losses != view_.losses) {
    feeds.join_again([](const TopicPlan& /*plan*/, Slot /*slot*/) { return true; });
  }
  for (const auto& [id, node] : before.nodes) {
    const auto now = view_.nodes.find(id);
    if (now == view_.nodes.end()) {
      feeds.forget_node(id);
    } else if (id != view_.self && now->second.deaths != node.deaths) {
      join_again_at(id);
      for (const auto& [worker, count] : now->second.deaths) {
        if (!node.deaths.contains(worker) || node.deaths.at(worker) != count) {
          feeds.doubt(in_cluster(id, worker));
        }
      }
    }
  }
}

Step<> Nodes::hand_over(ShardMove move, MoveStage stage) {
  if (move.is_forced) {
    tenure_.abandon(move.shards);
  }
  if (stage == MoveStage::settle) {
    tenure_.pause(move.shards);
    co_await settling_.until_quiet(tenure_, move.shards);
  } else if (!tenure_.is_quiet(move.shards)) {
    throw Error(Code::unavailable, "Sessions that have to move keep being called by others");
  } else if (stage == MoveStage::freeze) {
    tenure_.freeze(move.shards);
  } else if (!move.is_forced) {
    co_await send_shards(move);
  }
}

Step<> Nodes::send_shards(const ShardMove& move) {
  if (!routes_.contains(move.to)) {
    throw Error(Code::unavailable, "the other node has left the cluster");
  }
  const std::shared_ptr<Route> route = routes_.at(move.to);
  co_await timeout(longest_wait_for_link, route->until_ready());
  co_await peers_.flush_notices();
  for (const Bucket bucket : Tenure::buckets_of(move.shards)) {
    co_await send_sessions(move, bucket, *route);
  }
  // Even with no Sessions, the shards should not go where they cannot be reached.
  co_await route->until_taken();
}

Step<> Nodes::send_sessions(const ShardMove& move, Bucket bucket, Route& route) {
  OutboundLink* link = co_await route.until_ready();
  const std::string number = std::to_string(move.number);
  std::deque<AwaitedCall> answers;
  tenure_.for_each_in(move.shards, bucket, [&](const Session& session) {
    const Buffer record = SessionHost::pack(session);
    if (record.size() > max_payload_size) {
      throw Error(Code::too_large,
                  describe_session(session.kind().name(), session.key()) +
                      " is above 64 MiB, which is too large to go to another node");
    }
    if (!record.empty()) {
      AwaitedCall& answer = answers.emplace_back();
      answer.follow(link->send(Call{.method = number,
                                    .key = session.key(),
                                    .arguments = record.view(),
                                    .purpose = Call::Purpose::adoption},
                               answer.outcome));
    }
  });
  for (AwaitedCall& answer : answers) {
    co_await answer.arrived;
    if (answer.outcome.code != Code::ok) {
      throw answer.outcome.error();
    }
  }
}

}  // namespace gyre::node
