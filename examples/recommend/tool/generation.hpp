// Made-up data, which is the same each time.
#pragma once

#include <cstddef>
#include <string>

namespace recommend {

/// Writes catalogue.csv and ratings.csv: people who each favour two genres.
void generate_ratings(const std::string& folder);

/// Writes items.npy and users.npy, with 64 factors. Items lie around 1,000 centres, each as far
/// from its own as that is from the origin, so the clusters overlap. A user lies between two of
/// them.
void generate_factors(const std::string& folder, std::size_t items);

}  // namespace recommend
