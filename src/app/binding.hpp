// The seam between Cmds and a protocol that serves them.
#pragma once

#include <gyre/app/cmd.hpp>

namespace gyre {

class Binding {
 public:
  virtual ~Binding() = default;

  /// Starts to serve a Cmd, which outlives the binding. Throws if its route is at fault.
  virtual void bind(const Cmd& cmd) = 0;
};

}  // namespace gyre
