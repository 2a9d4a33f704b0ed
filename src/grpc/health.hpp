// The standard service grpc.health.v1.Health.
#pragma once

#include <set>
#include <vector>

#include "app/version.hpp"

namespace gyre::grpc {

std::vector<Cmd> health_cmds(Version& version);

/// The full names of the services that a version has, this one included.
std::set<std::string_view> services_of(const Version& version);

}  // namespace gyre::grpc
