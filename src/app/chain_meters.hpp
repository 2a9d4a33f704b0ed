// The metrics of one variant of a Chain, taken from the reports of its runs.
#pragma once

#include <string>
#include <vector>

#include <gyre/app/chain.hpp>

#include "observe/registry.hpp"

namespace gyre {

class ChainMeters {
 public:
  void note(Loop& loop, std::string_view chain, const ChainReport& report, Clock::duration taken,
            bool has_result);

 private:
  metrics::Series seconds_;
  /// In the order of the last run, which the next is likely to have too.
  std::vector<std::pair<std::string, metrics::Series>> stages_;
};

}  // namespace gyre
