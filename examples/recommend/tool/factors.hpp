// Reads factors that were trained elsewhere.
#pragma once

#include "tool/dataset.hpp"

namespace recommend {

/// `ids_path` is for a file with no ids of its own. If it is empty too, rows count from 0, which
/// `names` has to agree with if it has any yet.
Vectors read_factors(const std::string& path, const std::string& ids_path, Names& names);

}  // namespace recommend
