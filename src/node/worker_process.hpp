// The life of a worker process: it is launched over its channel, serves, and drains.
#pragma once

namespace gyre::node {

/// Returns the exit status. What keeps the worker from starting is sent to the master to report.
int run_worker_process();

}  // namespace gyre::node
