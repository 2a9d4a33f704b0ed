// Keeps the table, whenever this node is the oldest.
#pragma once

#include "cluster/seat.hpp"

namespace gyre::cluster {

/// Never ends.
Step<> keep_table(Seat& seat);

}  // namespace gyre::cluster
