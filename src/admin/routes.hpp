// What the admin listener serves. It only reads, and has all that it shows from the master.
#pragma once

#include <gyre/app/app.hpp>

#include "node/node_settings.hpp"
#include "node/run_folder.hpp"

namespace gyre::admin {

/// The arguments outlive the module.
void add_routes(App& app, const node::AdminSettings& settings, const node::RunFolder& folder);

}  // namespace gyre::admin
