// The seam between a module's Cmds or handlers, and the connections of a listener.
#pragma once

#include <optional>

#include <gyre/app/cmd.hpp>
#include <gyre/core/erased.hpp>
#include <gyre/core/error.hpp>
#include <gyre/net/connection.hpp>

#include "app/route_by.hpp"
#include "app/slot.hpp"

namespace gyre {

/// What a listener's settings say about its connections. HTTP has its own timeouts.
struct Terms {
  Duration idle_timeout;
  Duration request_timeout;
  std::optional<RouteBy> route_by;
};

/// It outlasts the versions of the modules, and its connections have to be destroyed before it.
class Binding {
 public:
  virtual ~Binding() = default;

  /// Makes what it needs to serve a version's Cmds. Throws if one is at fault.
  virtual Erased prepare(Version& version) = 0;
  /// Serves them from now on. Both last until the version is no longer in use.
  virtual void commit(Version& version, void* prepared) = 0;

  /// Becomes the protocol of a new connection. `terms` outlives it.
  virtual void attach(net::Connection& connection, const Terms& terms) = 0;

  /// Whether nothing is running, not even for a connection that has closed.
  virtual bool is_quiet() const = 0;
};

/// The slot to which a connection with this key should go, if that is in another worker.
std::optional<Slot> foreign_slot(const Version& version, const std::optional<std::string>& key);

}  // namespace gyre
