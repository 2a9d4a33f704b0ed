// The metrics that one version's modules declare.
#pragma once

#include <map>
#include <string>

#include "observe/registry.hpp"

namespace gyre {

class OwnMetrics {
 public:
  explicit OwnMetrics(metrics::Registry& registry) : registry_(registry) {}

  /// Throws if it is malformed, or differs from another of its name. With no help, it is that
  /// other.
  metrics::Family& declare(metrics::Definition definition);

  /// They take the place of other versions' metrics of the same names.
  void commit(unsigned version) const;

 private:
  struct Declared {
    metrics::Kind kind;
    std::vector<std::string> labels;
    std::vector<double> bounds;
    metrics::Family* family;
  };

  metrics::Registry& registry_;
  std::map<std::string, Declared, std::less<>> declared_;
};

}  // namespace gyre
