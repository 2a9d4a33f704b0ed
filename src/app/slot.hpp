// Where a key lives. Every process and every version has to agree on this, so it never changes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <gyre/app/role.hpp>

namespace gyre {

using Slot = std::uint16_t;

inline constexpr std::uint32_t slot_count = 65'536;

/// Slots are owned, and moved, 64 at a time.
using Bucket = std::uint16_t;

inline constexpr Bucket bucket_count = 1024;

constexpr Bucket bucket_of(Slot slot) {
  return static_cast<Bucket>(slot / (slot_count / bucket_count));
}

struct Buckets {
  Bucket first = 0;
  Bucket end = 0;
};

/// A cluster deals each role's slots to nodes 64 at a time too, but by their low bits. So however
/// few shards a node has, their slots are spread over its workers.
using Shard = std::uint16_t;

inline constexpr Shard shard_count = 1024;

inline constexpr std::array all_roles{Role::access, Role::logic, Role::data};

constexpr Shard shard_of(Slot slot) {
  return slot % shard_count;
}

struct Shards {
  Role role = Role::logic;
  Shard first = 0;
  Shard end = 0;

  bool contains(Shard shard) const { return shard >= first && shard < end; }
  bool operator==(const Shards&) const = default;
};

std::string_view name_of(Role role);

/// The top 16 bits of the key's XXH3 64-bit hash, with no seed. The Session's type plays no part,
/// so Sessions that share a key share a worker.
Slot slot_of(std::string_view key);

}  // namespace gyre
