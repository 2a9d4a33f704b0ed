// How the leader changes the table. It does no I/O.
//
// A shard leaves a node in only two ways: that node's record has gone, and so has its lease, or the
// node has said that it has frozen the shard for a move. So a node whose copy of the table is old
// never serves what another does.
#pragma once

#include "cluster/records.hpp"

namespace gyre::cluster {

/// A source and a target.
using Way = std::pair<NodeId, NodeId>;

/// Ends the moves that are over, deals out the shards that have no owner, and begins the next of
/// the fewest moves that leave each role's nodes with equal shares. None goes by a way in
/// `avoided`. The epoch stays as it is.
Table next_table(Table table, const Members& members, const std::set<Way>& avoided = {});

}  // namespace gyre::cluster
