// Runs a version's scheduled Cmds.
#pragma once

#include <string>

#include <gyre/app/schedule.hpp>

namespace gyre {

class Version;

/// For the Cmd that is listed under this name.
void add_schedule(Version& version, const std::string& name, Schedule schedule);

}  // namespace gyre
