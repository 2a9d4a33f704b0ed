// The table [grpc] of gyre.toml.
#pragma once

#include <gyre/reflect/units.hpp>

namespace gyre::grpc {

struct Limits {
  /// Of a request, after inflation.
  ByteSize max_message{std::uint64_t{16} << 20};
};

}  // namespace gyre::grpc
