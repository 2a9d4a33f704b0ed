// Checks that a version's protocols and the node's listeners fit each other.
#pragma once

#include "app/version.hpp"
#include "node/listeners.hpp"

namespace gyre::node {

/// Throws one line.
void check_protocols(const Version& version, const std::vector<Listener>& listeners,
                     const reflect::Document& document);

}  // namespace gyre::node
