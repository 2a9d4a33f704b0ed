#include <unistd.h>

#include <cerrno>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/error.hpp>

namespace gyre {

void Descriptor::reset() noexcept {
  if (number_ >= 0) {
    ::close(release());
  }
}

int check_system_call(int result, std::string_view action) {
  if (result < 0) {
    throw system_failure(action, errno);
  }
  return result;
}

}  // namespace gyre
