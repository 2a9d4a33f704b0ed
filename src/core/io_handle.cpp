#include <gyre/core/io_handle.hpp>
#include <gyre/core/loop.hpp>

#include "core/backend.hpp"

namespace gyre {

IoHandle::IoHandle(Loop& loop, Descriptor descriptor)
    : loop_(loop), descriptor_(descriptor.number()) {
  loop.backend().attach(*this);
  descriptor.release();
}

Descriptor IoHandle::release_descriptor() {
  loop_.backend().detach(*this);
  return Descriptor(std::exchange(descriptor_, ~descriptor_));
}

void IoHandle::close_descriptor() {
  if (descriptor_ >= 0) {
    loop_.backend().close(*this);
    descriptor_ = ~descriptor_;
  }
}

}  // namespace gyre
