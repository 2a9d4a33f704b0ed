// Works out the model's parts from a dataset that has factors, and writes its Snapshot.
#pragma once

#include "tool/dataset.hpp"

namespace recommend {

struct ModelOptions {
  std::string path = "model.snapshot";
  /// A catalogue with more items than this gets an approximate index.
  std::size_t index_above = 50'000;
};

/// Gives the Snapshot's id.
std::string write_model(const Dataset& data, const ModelOptions& options);

}  // namespace recommend
