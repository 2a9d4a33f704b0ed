// For tables whose keys come from clients: a hash with a secret seed, unlike the slot's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gyre {

struct KeyHash {
  using is_transparent = void;
  using is_avalanching = void;

  KeyHash();

  std::size_t operator()(std::string_view key) const;

  std::uint64_t seed;
};

}  // namespace gyre
