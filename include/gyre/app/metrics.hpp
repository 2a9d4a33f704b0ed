// Handles for a module's own metrics, which /metrics shows beside Gyre's, summed over the workers.
// A metric has its member's name. Use them on the loop's thread.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include <gyre/app/handle.hpp>

namespace gyre::metrics {

class Family;
enum class Kind : char;

struct Options {
  /// A sentence for /metrics.
  std::string_view help = {};
  /// Their names. Each use gives a value for each, in this order.
  std::array<std::string_view, 4> labels = {};
  /// A histogram's upper bounds, rising. By default they are for seconds, from 0.0001 to 10.
  std::vector<double> buckets = {};
  /// In place of the member's name.
  std::string_view name = {};
};

namespace detail {

class Metric {
 public:
  using IsHandle = void;

  Metric() = default;
  /// The options' views last until the handle has been filled in.
  explicit Metric(Options options) : options_(std::move(options)) {}

 protected:
  enum class Verb { count, add, set, observe };

  template <class Handle>
  Handle declared(Verb verb, const Injection& injection) const {
    Handle handle;
    handle.family_ = &declare(verb, injection);
    return handle;
  }

  template <class... Values>
  void change(Verb verb, double amount, const Values&... values) const {
    static_assert((std::is_convertible_v<const Values&, std::string_view> && ...),
                  "Give a metric its amount first, and then its label values as text.");
    apply(verb, amount, std::array<std::string_view, sizeof...(values)>{values...});
  }

 private:
  Family& declare(Verb verb, const Injection& injection) const;
  void apply(Verb verb, double amount, std::span<const std::string_view> values) const;

  Options options_;
  Family* family_ = nullptr;
};

}  // namespace detail

// Each throws if an amount is not finite, or if there is not one value for each label.

/// It only rises. "_total" is added to its name.
struct Counter : detail::Metric {
  using Metric::Metric;

  template <class... Values>
  void add(double amount = 1, const Values&... labels) const {
    change(Verb::count, amount, labels...);
  }

  Counter inject(const Injection& injection) const {
    return declared<Counter>(Verb::count, injection);
  }
};

/// Each worker has its own, which ends with it.
struct Gauge : detail::Metric {
  using Metric::Metric;

  template <class... Values>
  void add(double amount, const Values&... labels) const {
    change(Verb::add, amount, labels...);
  }

  template <class... Values>
  void set(double value, const Values&... labels) const {
    change(Verb::set, value, labels...);
  }

  Gauge inject(const Injection& injection) const { return declared<Gauge>(Verb::set, injection); }
};

struct Histogram : detail::Metric {
  using Metric::Metric;

  template <class... Values>
  void observe(double value, const Values&... labels) const {
    change(Verb::observe, value, labels...);
  }

  Histogram inject(const Injection& injection) const {
    return declared<Histogram>(Verb::observe, injection);
  }
};

}  // namespace gyre::metrics
