// Reads an access log, or a file of JSON Lines, while the service runs.
#pragma once

#include <gyre/http.hpp>

#include "intake.hpp"

namespace collect {

void add_importing(gyre::App& app, gyre::http::Group& api, const Intake& intake,
                   const gyre::Settings<Options>& options);

}  // namespace collect
