// For tables whose keys come from clients: a hash with a secret seed, unlike the slot's.
#pragma once

#include <cstddef>
#include <string_view>

namespace gyre {

struct KeyHash {
  using is_transparent = void;
  using is_avalanching = void;

  std::size_t operator()(std::string_view key) const;
};

}  // namespace gyre
