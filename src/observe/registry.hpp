// The metrics of one loop, which only its thread changes.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <gyre/core/time.hpp>

#include "core/mapping.hpp"

namespace gyre {
class Loop;
}

namespace gyre::metrics {

enum class Kind : char { counter = 'c', gauge = 'g', histogram = 'h' };

/// In seconds.
inline constexpr std::array<double, 16> latency_bounds{
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
    0.05,   0.1,     0.25,   0.5,   1,      2.5,   5,    10};

inline double in_seconds(Clock::duration span) {
  return static_cast<double>(span.count()) * 1e-9;
}

struct Definition {
  Kind kind;
  std::string_view name;
  std::string_view help;
  /// The names, as far as the first empty one.
  std::array<std::string_view, 4> labels = {};
  /// Of a histogram, rising.
  std::span<const double> bounds = latency_bounds;
  /// Further label values share one series.
  std::size_t most_series = 1000;
};

/// A view, valid as long as its Registry.
class Series {
 public:
  Series() = default;
  Series(double* values, std::span<const double> bounds) : values_(values), bounds_(bounds) {}

  explicit operator bool() const { return values_ != nullptr; }

  void add(double amount = 1) const { store(0, values_[0] + amount); }
  void set(double value) const { store(0, value); }
  /// For a histogram: `count` times the same value.
  void observe(double value, double count = 1) const {
    std::size_t bucket = 0;
    while (bucket < bounds_.size() && value > bounds_[bucket]) {
      ++bucket;
    }
    add(value * count);
    store(1 + bucket, values_[1 + bucket] + count);
  }

 private:
  void store(std::size_t index, double value) const {
    std::atomic_ref(values_[index]).store(value, std::memory_order_relaxed);
  }

  double* values_ = nullptr;
  std::span<const double> bounds_;
};

class Registry;

class Family {
 public:
  Family(Registry& registry, const Definition& definition, std::string_view text);

  const std::string& name() const { return name_; }
  std::size_t label_count() const { return label_count_; }

  /// Any bytes, one for each label. A long one is cut short.
  Series series(std::span<const std::string_view> values);

  /// Of the families with one name, only that of the latest version is shown.
  void mark(unsigned version) const { Series(stamp_, {}).set(version); }

 private:
  double* add_series(std::string_view text);

  Registry& registry_;
  std::string name_;
  std::size_t label_count_;
  std::size_t most_series_;
  std::vector<double> bounds_;
  std::uint32_t place_ = 0;
  double* stamp_;
  double* overflow_ = nullptr;
  std::string key_;
  std::unordered_map<std::string, double*> series_;
};

/// A service of a Loop.
class Registry : public std::enable_shared_from_this<Registry> {
 public:
  explicit Registry(Loop& loop);

  /// Moves the page into a file. Call it before anything is counted.
  void share(const Descriptor& file, std::size_t offset);
  const std::uint64_t* page() const { return static_cast<std::uint64_t*>(page_.data()); }

  Family& family(const Definition& definition);

 private:
  friend class Family;

  /// Gives the record's values, and its place. If the page is full, they are not on it.
  std::pair<double*, std::uint32_t> append(std::uint32_t family, std::string_view text,
                                           std::span<const double> values);

  Mapping page_;
  std::map<std::string, Family> families_;
  std::vector<std::vector<double>> off_page_;
};

Series series(Loop& loop, const Definition& definition,
              std::initializer_list<std::string_view> labels = {});

}  // namespace gyre::metrics
