#include "cluster/etcd_membership.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include <gyre/core/combine.hpp>

#include "cluster/briefing.hpp"
#include "cluster/leader.hpp"
#include "cluster/live_settings.hpp"
#include "cluster/planner.hpp"
#include "cluster/roll_out.hpp"
#include "core/backoff.hpp"
#include "node/link_gate.hpp"

namespace gyre::cluster {
namespace {

using node::Request;

constexpr Duration longest_farewell = std::chrono::seconds(3);

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return host.data();
}

void check_peer(const net::Address& own, const Member& other) {
  if (other.protocol != node::node_protocol) {
    throw Error(
        Code::conflict,
        fmt::format("the node {} speaks node protocol {}, and this Gyre speaks {}; stop the "
                    "whole cluster to change from one to the other",
                    other.name, other.protocol, node::node_protocol));
  }
  if (other.host != host_name() &&
      (node::is_on_this_machine(own) || node::is_on_this_machine(other.address))) {
    throw Error(
        Code::conflict,
        fmt::format("this node and the node {} are on different hosts, and one has its links on "
                    "loopback; set cluster.listen and cluster.tls on both",
                    other.name));
  }
}

// Two nodes that put one type in two roles would each have an owner for its keys.
void check_roles(const Manifest& manifest, const Member& other) {
  for (const auto& [type, role] : manifest.roles) {
    if (const auto found = other.session_roles.find(type);
        found != other.session_roles.end() && found->second != role) {
      throw Error(
          Code::conflict,
          fmt::format("the Session {} would have the role {}, and has the role {} on the node "
                      "{}; stop the whole cluster to change a role",
                      type, name_of(role), name_of(found->second), other.name));
    }
  }
}

class EtcdMembership final : public node::Membership {
 public:
  EtcdMembership(Premises premises, std::optional<node::Succession::OfCluster> inherited)
      : premises_(std::move(premises)),
        crew_(premises_.crew),
        gate_(crew_, Descriptor(inherited ? inherited->socket : -1)),
        seat_(crew_.loop(), settings().cluster, [this] { briefing_.update(); }),
        briefing_(crew_, seat_, inherited),
        inherited_lease_(inherited ? inherited->lease : 0) {
    premises_.swapper.check_with_others = std::bind_front(&EtcdMembership::check_manifest, this);
  }

  Step<> prepare() override {
    co_await within_start_timeout(reach_etcd());
    const Roster& roster = seat_.roster();
    if (roster.fault) {
      throw Error(Code::conflict, *roster.fault);
    }
    for (const auto& [id, member] : roster.members) {
      check_peer(gate_.address(), member);
    }
    for (const auto& [key, value] : roster.settings) {
      log::info("starting with a live setting", {{"etcd_key", seat_.key(settings_folder) + key}});
    }
    crew_.replace_release(
        crew_.release().with_live(crew_.release().number, as_overrides(roster.settings)));
  }

  Step<> join() override {
    check_manifest(crew_.release().manifest);
    begin();
    co_await within_start_timeout(seat_.until([this] { return holds_lease(); }));
  }

  void resume() override {
    seat_.watch();
    begin();
  }

  Step<> leave() override {
    chores_.cancel();
    seat_.record.is_leaving = true;
    seat_.offers.clear();
    seat_.publish();
    const TimePoint deadline = later(Clock::now(), settings().hooks_timeout());
    while (holds_lease() && !has_handed_over() && Clock::now() < deadline) {
      co_await sleep(Duration(5));
    }
    if (seat_.lease() != 0 && !has_handed_over()) {
      log::warning("leaving without having handed every slot over");
    } else if (holds_lease() && seat_.roster().table.owns_nothing(seat_.self())) {
      // A node whose copy of the table is behind would still send its calls here.
      co_await any(sleep(longest_farewell), seat_.until([this] {
        return std::ranges::all_of(seat_.roster().members, [&](const auto& entry) {
          return entry.second.seen_off.contains(seat_.self());
        });
      }));
    }
  }

  Step<> withdraw() override {
    duties_.cancel();
    return seat_.withdraw();
  }

  bool holds_lease() const override { return briefing_.holds_lease(); }

  node::ClusterStatus status() const override {
    const auto& [members, table, revision, live, fault] = seat_.roster();
    node::ClusterStatus status{
        .name = settings().cluster.name,
        .holds_lease = holds_lease(),
        .is_settled = table.moves.empty() && next_table(table, members) == table,
        .settings = live};
    for (const auto& [id, member] : members) {
      if (table.nodes.contains(id)) {
        auto& node = status.nodes.emplace_back(node::ClusterStatus::Node{
            member.name, member.address.to_string(), member.roles, table.nodes.at(id),
            id == members.begin()->first, member.workers, member.version, member.settings_failure});
        for (const Role role : member.roles) {
          node.slots[std::string(name_of(role))] =
              table.count_of(id, role) * (slot_count / shard_count);
        }
      }
    }
    return status;
  }

  Step<node::Lines> carry_out(Request request) override {
    if (!holds_lease()) {
      throw Error(Code::unavailable, "this node is not in touch with etcd");
    }
    return request.verb == Request::Verb::roll_out
               ? roll_out(seat_)
               : change_setting(seat_, premises_, std::move(request.key), std::move(request.value));
  }

  node::Succession::OfCluster save() const override {
    return {gate_.descriptor(), seat_.lease(), briefing_.serves_until().time_since_epoch().count(),
            briefing_.view()};
  }

 private:
  const node::NodeSettings& settings() const { return crew_.release().settings; }

  void check_manifest(const Manifest& manifest) const {
    for (const auto& [id, member] : seat_.roster().members) {
      check_roles(manifest, member);
    }
  }

  Step<> reach_etcd() {
    for (Backoff backoff(Duration(50), Duration(1000)); !seat_.is_informed();) {
      try {
        co_await seat_.etcd().list(seat_.key(table_key));
        seat_.watch();
        co_await seat_.until([this] { return seat_.is_informed(); });
        co_return;
      } catch (const Error& error) {
        if (is_client_fault(error.code()) || Context::current().is_cancelled()) {
          throw;
        }
        if (std::exchange(last_failure_, error.message()).empty()) {
          log::warning("waiting for etcd", {{"error", error.message()}});
        }
      }
      co_await backoff.pause();
    }
  }

  Step<> within_start_timeout(Step<> step) {
    try {
      co_await timeout(settings().start_timeout, std::move(step));
    } catch (const Error& error) {
      if (error.code() != Code::deadline_exceeded) {
        throw;
      }
      throw Error(Code::unavailable,
                  fmt::format("cannot join the cluster within start_timeout ({}): {}",
                              gyre::to_text(settings().start_timeout),
                              last_failure_.empty() ? "see the log" : last_failure_));
    }
    last_failure_.clear();
  }

  void begin() {
    const node::ClusterSettings& cluster = settings().cluster;
    seat_.record = {
        .protocol = node::node_protocol,
        .name = cluster.node.value_or(fmt::format("{}:{}", host_name(), gate_.address().port())),
        .host = host_name(),
        .address = gate_.address(),
        .roles = cluster.roles};
    describe_crew();
    for (std::size_t index = 0; index < crew_.listeners().size(); ++index) {
      const node::Listener& listener = crew_.listeners()[index];
      if (cluster.roles.contains(Role::access) && !listener.udp && !listener.listen->is_unix()) {
        seat_.offers[listener.name.empty() ? cluster.name : cluster.name + "." + listener.name] =
            gate_.as_advertised(crew_.dispatcher().address(index)).to_string();
      }
    }
    seat_.take(inherited_lease_);
    duties_.adopt(keep_table(seat_));
    duties_.adopt(briefing_.hand_shards_over(premises_.one_change));
    duties_.adopt(follow_crew());
    chores_.adopt(follow_settings(seat_, premises_));
    chores_.adopt(answer_roll_outs(seat_, premises_));
  }

  // Says whether anything has changed.
  bool describe_crew() {
    Member& record = seat_.record;
    std::set<NodeId> unreachable;
    for (const node::Child& child : crew_.children()) {
      unreachable.insert(child.report().unreachable.begin(), child.report().unreachable.end());
    }
    const std::size_t workers = crew_.children().size();
    const auto now = std::tie(unreachable, workers, crew_.deaths(), crew_.release().number,
                              crew_.release().manifest.roles);
    auto recorded = std::tie(record.unreachable, record.workers, record.deaths, record.version,
                             record.session_roles);
    if (recorded == now) {
      return false;
    }
    recorded = now;
    return true;
  }

  Step<> follow_crew() {
    while (true) {
      co_await crew_.until([this] { return describe_crew(); });
      seat_.publish();
    }
  }

  // It keeps the shards of a role that no other node is there to take.
  bool has_handed_over() const {
    const auto& [members, table, revision, live, fault] = seat_.roster();
    const NodeId self = seat_.self();
    const auto is_owed = [&](Role role) {
      return table.count_of(self, role) > 0 && std::ranges::any_of(members, [&](const auto& entry) {
               const auto state = table.nodes.find(entry.first);
               return entry.second.roles.contains(role) && state != table.nodes.end() &&
                      state->second == MemberState::serving;
             });
    };
    return table.nodes.contains(self) && table.nodes.at(self) != MemberState::serving &&
           std::ranges::none_of(all_roles, is_owed) &&
           std::ranges::find(table.moves, self, &ShardMove::to) == table.moves.end();
  }

  Premises premises_;
  node::Crew& crew_;
  node::LinkGate gate_;
  Seat seat_;
  Briefing briefing_;
  LeaseId inherited_lease_;
  std::string last_failure_;
  /// These go on while the node leaves, and the chores do not.
  Scope duties_{crew_.loop()};
  Scope chores_{crew_.loop()};
};

}  // namespace

std::unique_ptr<node::Membership> make_membership(
    node::Membership::Premises premises, std::optional<node::Succession::OfCluster> inherited) {
  return std::make_unique<EtcdMembership>(std::move(premises), std::move(inherited));
}

}  // namespace gyre::cluster
