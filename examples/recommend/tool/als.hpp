// Alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008). Each rating is
// one interaction, whatever its stars.
#pragma once

#include "tool/dataset.hpp"

namespace recommend {

struct AlsOptions {
  int factors = 32;
  /// An interaction counts this much more than its absence.
  float confidence = 5;
  float regularisation = 50;
  int rounds = 15;
};

/// Sets the dataset's factors. The same data gives the same ones.
void train(Dataset& data, const AlsOptions& options);

}  // namespace recommend
