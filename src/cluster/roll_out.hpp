// Reloads a cluster's nodes one at a time. The asking and the answers are in the nodes' records.
#pragma once

#include "cluster/seat.hpp"
#include "node/membership.hpp"

namespace gyre::cluster {

/// This node goes first. Throws at the first failure, and says how far it has come.
Step<node::Lines> roll_out(Seat& seat);

/// Reloads this node whenever it is asked to. Never ends.
Step<> answer_roll_outs(Seat& seat, const node::Membership::Premises& premises);

}  // namespace gyre::cluster
