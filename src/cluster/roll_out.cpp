#include "cluster/roll_out.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/random.hpp"

namespace gyre::cluster {
namespace {

// For a worker to crash on the new code, which rolls its node back.
constexpr Duration watching_time = std::chrono::seconds(2);

struct StopAsking {
  void operator()(Seat* seat) const {
    seat->record.asking = {};
    seat->publish();
  }
};

Step<Member::Answer> ask(Seat& seat, NodeId node) {
  const NodeId self = seat.self();
  const Member::Asking asking = seat.record.asking = {node, draw_random()};
  seat.publish();
  Member::Answer answer{.failure = "it, or this node, has left the cluster"};
  co_await seat.until([&] {
    const auto member = seat.roster().members.find(node);
    if (member == seat.roster().members.end() || seat.self() != self) {
      return true;
    }
    const auto given = member->second.answers.find(self);
    const bool has_come =
        given != member->second.answers.end() && given->second.number == asking.number;
    answer = has_come ? given->second : answer;
    return has_come;
  });
  co_return answer;
}

Step<Member::Answer> reload(const node::Membership::Premises& premises, std::uint64_t number) {
  node::Reply reply = co_await premises.change({.verb = node::Request::Verb::reload});
  if (!reply.failure) {
    const unsigned version = premises.crew.release().number;
    const auto deaths = premises.crew.deaths();
    co_await sleep(watching_time);
    if (premises.crew.release().number != version || premises.crew.deaths() != deaths) {
      reply.failure = "a worker failed just after the swap; see that node's log";
    }
  }
  // Every node reads this record.
  reply.lines.resize(std::min<std::size_t>(reply.lines.size(), 20));
  co_return Member::Answer{number, std::move(reply.failure), std::move(reply.lines)};
}

}  // namespace

Step<node::Lines> roll_out(Seat& seat) {
  std::vector<std::pair<NodeId, std::string>> order;
  for (const auto& [id, member] : seat.roster().members) {
    if ((id == seat.self() ? seat.record : member).asking.node != 0) {
      throw Error(Code::conflict,
                  fmt::format("a roll-out is under way, from the node {}", member.name));
    }
    if (!member.is_leaving) {
      order.emplace(id == seat.self() ? order.begin() : order.end(), id, member.name);
    }
  }
  const std::unique_ptr<Seat, StopAsking> guard(&seat);
  node::Lines lines{
      fmt::format("reloaded {} {}", order.size(), order.size() == 1 ? "node" : "nodes")};
  std::vector<std::string> done;
  for (const auto& [id, name] : order) {
    const Member::Answer answer = co_await ask(seat, id);
    if (answer.failure) {
      throw Error(Code::internal,
                  fmt::format("the roll-out stopped at the node {}: {}. Reloaded before it: {}",
                              name, *answer.failure,
                              done.empty() ? "none" : fmt::to_string(fmt::join(done, ", "))));
    }
    done.push_back(name);
    for (const std::string& line : answer.lines) {
      lines.push_back(fmt::format("{}: {}", name, line));
    }
  }
  co_return lines;
}

Step<> answer_roll_outs(Seat& seat, const node::Membership::Premises& premises) {
  auto& answers = seat.record.answers;
  while (true) {
    NodeId asker = 0;
    std::uint64_t number = 0;
    co_await seat.until([&] {
      for (const auto& [id, member] : seat.roster().members) {
        if (member.asking.node == seat.self() && seat.self() != 0 &&
            !(answers.contains(id) && answers.at(id).number == member.asking.number)) {
          asker = id;
          number = member.asking.number;
        }
      }
      return asker != 0;
    });
    Member::Answer answer = co_await reload(premises, number);
    std::erase_if(answers,
                  [&](const auto& entry) { return !seat.roster().members.contains(entry.first); });
    answers[asker] = std::move(answer);
    seat.publish();
  }
}

}  // namespace gyre::cluster
