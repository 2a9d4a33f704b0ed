// The module files that the settings name. Workers load private copies, so rebuilding a module
// harms neither a running worker nor its replacement.
#pragma once

#include "node/node_settings.hpp"
#include "node/run_folder.hpp"

namespace gyre::node {

/// Throws if one is missing, or is cut short, which would crash the loader.
void check_module_files(const reflect::Document& document, const NodeSettings& settings);

void copy_module_files(const NodeSettings& settings, const RunFolder& folder);

}  // namespace gyre::node
