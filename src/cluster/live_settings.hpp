// Settings that are kept in etcd, and that every node swaps in, over those of its own file.
#pragma once

#include "cluster/seat.hpp"
#include "node/membership.hpp"

namespace gyre::cluster {

/// Throws for a key that cannot be live.
std::vector<reflect::Override> as_overrides(const LiveSettings& settings);

/// Tries the change on this node's modules, stores it, and waits for the nodes. With no value, it
/// removes the setting.
Step<node::Lines> change_setting(Seat& seat, const node::Membership::Premises& premises,
                                 std::string key, std::optional<std::string> value);

/// Swaps in each change. Never ends.
Step<> follow_settings(Seat& seat, const node::Membership::Premises& premises);

}  // namespace gyre::cluster
