#include <algorithm>

#include <gyre/core/combine.hpp>

namespace gyre {

std::size_t detail::count_lanes(std::size_t elements, std::size_t limit) {
  if (limit == 0) {
    throw Error(Code::internal, "give gyre::all a limit of at least 1");
  }
  return std::min(elements, limit);
}

}  // namespace gyre
