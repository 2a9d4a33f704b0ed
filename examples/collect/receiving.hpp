// The routes by which events come.
#pragma once

#include "intake.hpp"

namespace collect {

void add_receiving(gyre::App& app, const Intake& intake);

}  // namespace collect
