// `gyre cluster`, which asks the node on this machine.

#include <fmt/format.h>

#include "cli/asking.hpp"
#include "reflect/wording.hpp"

namespace gyre::cli {
namespace {

using Verb = node::Request::Verb;

void print(const node::ClusterStatus& status) {
  fmt::print("{}: {} {}, {}\n", status.name, status.nodes.size(),
             status.nodes.size() == 1 ? "node" : "nodes",
             !status.holds_lease ? "as last heard; this node is not in touch with etcd"
             : status.is_settled ? "settled"
                                 : "moving slots");
  constexpr std::string_view leader = " (leader)";
  std::size_t width = 0;
  for (const node::ClusterStatus::Node& node : status.nodes) {
    width = std::max(width, node.name.size() + leader.size());
  }
  constexpr std::string_view row = "{:<{}}  {:<21}  {:<8}  {:>7}  {:>7}  {}\n";
  fmt::print(row, "node", width, "address", "state", "workers", "version", "slots");
  for (const node::ClusterStatus::Node& node : status.nodes) {
    std::vector<std::string> slots;
    slots.reserve(node.slots.size());
    for (const auto& [role, count] : node.slots) {
      slots.push_back(fmt::format("{} {}", role, count));
    }
    fmt::print(row, node.name + std::string(node.is_leader ? leader : ""), width, node.address,
               word_for(node.state), node.workers, node.version,
               fmt::to_string(fmt::join(slots, ", ")));
    if (node.settings_failure) {
      fmt::print("  without the live settings: {}\n", *node.settings_failure);
    }
  }
  for (const auto& [key, value] : status.settings) {
    fmt::print("live: {} = {}\n", key, reflect::quote(value));
  }
}

}  // namespace

int cluster_status(const Options& options) {
  const std::optional<Reached> reached = ask(options, {Verb::cluster});
  if (!reached) {
    return not_running;
  }
  if (options.wants_json) {
    fmt::print("{}\n", to_json(reached->reply.cluster.value()));
  } else {
    print(reached->reply.cluster.value());
  }
  return EXIT_SUCCESS;
}

int cluster_reload(const Options& options) {
  return ask_for_change(options, {Verb::roll_out});
}

int cluster_set(const Options& options) {
  const std::size_t equals = options.setting.find('=');
  if (equals == std::string::npos) {
    throw Error(Code::invalid_argument, "expected KEY=VALUE, such as settings.limits.most=10");
  }
  return ask_for_change(options, {.verb = Verb::live_setting,
                                  .key = options.setting.substr(0, equals),
                                  .value = options.setting.substr(equals + 1)});
}

int cluster_unset(const Options& options) {
  return ask_for_change(options, {.verb = Verb::live_setting, .key = options.setting});
}

}  // namespace gyre::cli
