// The routes that give the figures.
#pragma once

#include <gyre/http.hpp>

#include "figures.hpp"

namespace collect {

/// The group /api, which only those who may read the figures get into.
gyre::http::Group guarded_api(gyre::App& app, const gyre::Settings<Options>& options);

void add_queries(gyre::http::Group& api, const Follower& follower,
                 const gyre::Settings<Options>& options);

}  // namespace collect
