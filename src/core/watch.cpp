#include <gyre/core/loop.hpp>
#include <gyre/core/watch.hpp>

#include "core/backend.hpp"

namespace gyre {

void Watch::expect(Readiness readiness) {
  loop().backend().watch(*this, readiness);
}

}  // namespace gyre
