// What a node of a cluster is for. A node has every role, unless `cluster.roles` says otherwise.
#pragma once

namespace gyre {

enum class Role { access, logic, data };

}  // namespace gyre
