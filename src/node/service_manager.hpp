// Tells systemd, or whatever else has set NOTIFY_SOCKET, how the service is (sd_notify(3)).
#pragma once

#include <string_view>

namespace gyre::node {

/// Such as "READY=1". It never blocks, and logs a failure.
void notify_service_manager(std::string_view state);

}  // namespace gyre::node
