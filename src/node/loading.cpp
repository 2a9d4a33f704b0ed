#include "node/loading.hpp"

namespace gyre::node {

std::vector<Module> load_modules(const NodeSettings& settings,
                                 const std::function<std::string(std::size_t)>& file_of) {
  std::vector<Module> modules;
  if (const auto& linked = linked_module()) {
    modules.emplace_back(*linked);
  }
  for (const Path& path : settings.modules) {
    modules.emplace_back(file_of(modules.size()), path.text);
  }
  return modules;
}

}  // namespace gyre::node
