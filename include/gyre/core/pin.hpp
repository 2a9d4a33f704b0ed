// Keeps a module's code loaded, for an object that may outlive the Step that made it.
#pragma once

#include <gyre/core/shared.hpp>

namespace gyre {

/// May be destroyed on any thread.
using Pin = detail::Shared<detail::Counted>;

/// Pins the module version of the running Step, if there is one.
Pin pin_running_code();

}  // namespace gyre
