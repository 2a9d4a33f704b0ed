// The sums of several pages of metrics, and their text for Prometheus.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "observe/registry.hpp"

namespace gyre::metrics {

struct FamilyTotal {
  /// The value of a series, or a histogram's count.
  double count(const std::vector<double>& values) const;
  /// Estimated within its bucket, as Prometheus does.
  double quantile(const std::vector<double>& values, double share) const;

  char kind = 0;
  std::string name;
  std::string help;
  std::vector<std::string> labels;
  std::vector<double> bounds;
  double version = 0;
  /// By the label values, each ending in a zero byte.
  std::map<std::string, std::vector<double>> series;
};

struct Totals {
  /// Another process may be writing to it, or may have written nonsense.
  void add(const std::uint64_t* page);
  /// For a page whose writer has gone: its counts stay, and its gauges do not.
  void retire(const std::uint64_t* page);

  /// Null if there is none.
  const FamilyTotal* find(std::string_view name) const;

  /// The text format, version 0.0.4.
  std::string to_text() const;

  /// By name, and then by shape, since a swap may change that.
  std::map<std::string, std::vector<FamilyTotal>> families;
};

std::vector<std::string> split_labels(std::string_view values);

}  // namespace gyre::metrics
