// The process that serves the admin listener. It is a Worker with one built-in module, and ends
// with its master.
#pragma once

namespace gyre::admin {

/// Returns the exit status.
int run_admin_process();

}  // namespace gyre::admin
