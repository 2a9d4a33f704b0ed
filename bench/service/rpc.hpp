// The gRPC part of the benchmark's service.
#pragma once

#include <gyre/gyre.hpp>

/// bench.Echo, and grpc.testing.TestService as gRPC's interoperability tests describe it.
void add_rpcs(gyre::App& app);
