// The stages that find candidates and their features.
#pragma once

#include <gyre/gyre.hpp>

namespace recommend {

void add_stages(gyre::App& app);

}  // namespace recommend
