// A master's part in a cluster on etcd.
#pragma once

#include "node/membership.hpp"

namespace gyre::cluster {

/// A Membership::Maker.
std::unique_ptr<node::Membership> make_membership(
    node::Membership::Premises premises, std::optional<node::Succession::OfCluster> inherited);

}  // namespace gyre::cluster
