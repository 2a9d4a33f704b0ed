// The modules of a service.
#pragma once

#include "app/module.hpp"
#include "node/node_settings.hpp"

namespace gyre::node {

/// The one that is linked into the program, or else those that the settings name. `file_of` gives
/// the file to load for each of these, by its index.
std::vector<Module> load_modules(const NodeSettings& settings,
                                 const std::function<std::string(std::size_t)>& file_of);

}  // namespace gyre::node
