// Starts a Command. It sleeps until the program has been loaded, so it is for the blocking pool.
#pragma once

#include <gyre/core/process.hpp>

#include "core/reaper.hpp"

namespace gyre {

struct Spawned {
  OwnedChild child;
  // This side's ends, non-blocking. Each is empty unless its stream is a pipe.
  Descriptor input;
  Descriptor output;
  Descriptor errors;
};

Spawned spawn(const Command& command, Reaper& reaper);

}  // namespace gyre
