#include "node/service_manager.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdlib>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/error.hpp>
#include <gyre/observe/log.hpp>

namespace gyre::node {

void notify_service_manager(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  if (path.empty()) {
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t size = path.copy(address.sun_path, sizeof address.sun_path);
  // An "@" stands for the abstract namespace.
  address.sun_path[0] = path.starts_with('@') ? '\0' : path.front();
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (socket.number() < 0 ||
      sendto(socket.number(), state.data(), state.size(), MSG_DONTWAIT | MSG_NOSIGNAL,
             reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + size)) < 0) {
    log::warning("cannot tell the service manager",
                 {{"state", state}, {"error", system_failure(path, errno).message()}});
  }
}

}  // namespace gyre::node
