// Counters over UDP, as statsd's clients send them. They are best effort.
#pragma once

#include <gyre/http.hpp>

#include "options.hpp"

namespace collect {

void add_counters(gyre::App& app, gyre::http::Group& api, const Options& options);

}  // namespace collect
