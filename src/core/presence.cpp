#include "core/presence.hpp"

namespace gyre {

constinit thread_local Activity* Presence::present = nullptr;

Activity detached_activity() {
  Activity detached;
  if (const Activity* present = Presence::activity()) {
    detached.trace = present->trace;
    detached.trace.state = {};
    detached.recorder = present->recorder;
    detached.cmd = present->cmd;
  }
  return detached;
}

}  // namespace gyre
