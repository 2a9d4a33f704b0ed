// Protobuf's wire format, as far as Gyre's own few messages need it: statuses, health, reflection
// and spans.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gyre/grpc/method.hpp>

namespace gyre::grpc::wire {

struct Field {
  std::uint64_t number;
  /// One of these two is set, by its wire type. Both are empty for a fixed-width one.
  std::uint64_t integer = 0;
  std::string_view bytes = {};
};

/// Views of a message's fields. Nothing if it is malformed, or has a group.
std::optional<std::vector<Field>> read(std::string_view message);

/// The last field of that number, as protobuf has it, or else an empty one.
Field last(const std::vector<Field>& fields, std::uint64_t number);

std::string integer(std::uint64_t number, std::uint64_t value);
std::string fixed(std::uint64_t number, std::uint64_t value);
std::string bytes(std::uint64_t number, std::string_view value);

/// For messages that are kept as their bytes.
detail::Outgoing outgoing(const std::string& message);
detail::Incoming incoming(std::string& message);

}  // namespace gyre::grpc::wire
