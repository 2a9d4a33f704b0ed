// Where a key lives. Every process and every version has to agree on this, so it never changes.
#pragma once

#include <cstdint>
#include <string_view>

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

/// The top 16 bits of the key's XXH3 64-bit hash, with no seed. The Session's type plays no part,
/// so Sessions that share a key share a worker.
Slot slot_of(std::string_view key);

}  // namespace gyre
