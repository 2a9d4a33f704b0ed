// Asks a running service for each user's ten, and scores them against what was held out.
#pragma once

#include "tool/dataset.hpp"

namespace recommend {

struct Quality {
  std::size_t users = 0;
  double precision = 0;
  double ndcg = 0;
};

/// Throws if the service recommends what a user's training part has.
Quality evaluate(Dataset data, const std::string& url);

}  // namespace recommend
