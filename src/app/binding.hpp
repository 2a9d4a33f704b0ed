// The seam between a module's Cmds or handlers, and the connections of a listener.
#pragma once

#include <gyre/app/cmd.hpp>
#include <gyre/core/error.hpp>
#include <gyre/net/connection.hpp>

namespace gyre {

/// What a listener's settings say about its connections. HTTP has a table of its own instead.
struct Terms {
  Duration idle_timeout;
  Duration request_timeout;
};

/// Its connections have to be destroyed before it.
class Binding {
 public:
  virtual ~Binding() = default;

  /// Starts to serve a Cmd, which outlives the binding. Throws if its route is at fault.
  virtual void bind(const Cmd& /*cmd*/) {}

  /// Becomes the protocol of a new connection.
  virtual void attach(net::Connection& connection, const Terms& terms) = 0;

  /// Whether nothing is running, not even for a connection that has closed.
  virtual bool is_quiet() const = 0;
};

/// For an error that is the service's own, and that its client is not shown.
void log_cmd_failure(const Cmd& cmd, const Error& error);

}  // namespace gyre
