// Text that is too long or too secret for a message or a path, as a descriptor to pass on.
#pragma once

#include <string>

#include <gyre/core/descriptor.hpp>

namespace gyre::node {

Descriptor write_memory_file(std::string_view text);
std::string read_memory_file(const Descriptor& file);

}  // namespace gyre::node
