// Stores each item's features where the service reads them.
#pragma once

#include "tool/dataset.hpp"

namespace recommend {

/// `url` is SQLite's or Redis's. An item that the store has already keeps its `available`.
void write_features(const Dataset& data, const std::string& url);

}  // namespace recommend
