#include "reflect/trail.hpp"

#include <fmt/core.h>

#include "reflect/wording.hpp"

namespace gyre::reflect {

std::string Trail::spell() const {
  if (is_root()) {
    return {};
  }
  const std::string before = parent_->spell();
  if (index_ != no_index) {
    return fmt::format("{}[{}]", before, index_);
  }
  return fmt::format("{}{}{}", before, parent_->is_root() ? "" : ".", excerpt(name_));
}

void Trail::fail(Code code, std::string_view problem) const {
  const std::string path = spell();
  throw Error(code, fmt::format("{}{}{}", path, path.empty() ? "" : ": ", problem), path);
}

}  // namespace gyre::reflect
