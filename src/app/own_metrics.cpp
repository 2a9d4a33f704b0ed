#include "app/own_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <gyre/app/metrics.hpp>

#include "app/version.hpp"
#include "reflect/wording.hpp"

namespace gyre {
namespace {

using metrics::Kind;

constexpr std::size_t most_bounds = 64;
constexpr std::size_t longest_name = 200;

[[noreturn]] void refuse(std::string_view name, std::string_view problem) {
  throw Error(Code::internal, fmt::format("the metric {} {}", reflect::quote(name), problem));
}

bool is_plain(std::string_view name) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && name.size() <= longest_name && std::ranges::all_of(name, fits) &&
         std::isalpha(name.front()) != 0;
}

void check(const metrics::Definition& definition) {
  const std::string_view name = definition.name;
  if (!is_plain(name) || name.starts_with("gyre_")) {
    refuse(name, R"(needs a name of letters, digits and "_" that does not start with "gyre_")");
  }
  const auto& labels = definition.labels;
  for (const std::string_view label : labels) {
    if (!label.empty() && (!is_plain(label) || label == "le" || label == "overflow" ||
                           std::ranges::count(labels, label) > 1)) {
      refuse(name, fmt::format("cannot have the label {}", reflect::quote(label)));
    }
  }
  const std::span<const double> bounds = definition.bounds;
  if (bounds.size() > most_bounds ||
      !std::ranges::all_of(bounds, [](double each) { return std::isfinite(each); }) ||
      std::ranges::adjacent_find(bounds, std::greater_equal()) != bounds.end()) {
    refuse(name, fmt::format("needs up to {} buckets, finite and rising", most_bounds));
  }
}

// In the text format, a histogram's lines take three further names.
bool is_part_of(std::string_view name, std::string_view histogram) {
  const std::string_view rest = name.substr(std::min(name.size(), histogram.size()));
  return name.starts_with(histogram) && (rest == "_sum" || rest == "_count" || rest == "_bucket");
}

}  // namespace

metrics::Family& OwnMetrics::declare(metrics::Definition definition) {
  if (const auto found = declared_.find(definition.name); found != declared_.end()) {
    const Declared& first = found->second;
    if (first.kind != definition.kind || !std::ranges::equal(first.labels, definition.labels) ||
        !std::ranges::equal(first.bounds, definition.bounds)) {
      refuse(definition.name, "is declared twice, with other kinds, labels or buckets");
    }
    return *first.family;
  }
  check(definition);
  for (const auto& [name, other] : declared_) {
    if ((other.kind == Kind::histogram && is_part_of(definition.name, name)) ||
        (definition.kind == Kind::histogram && is_part_of(name, definition.name))) {
      refuse(definition.name, fmt::format("clashes with the metric {}; rename one", name));
    }
  }
  definition.help = definition.help.empty() ? definition.name : definition.help;
  metrics::Family& family = registry_.family(definition);
  declared_.emplace(definition.name, Declared{definition.kind,
                                              {definition.labels.begin(), definition.labels.end()},
                                              {definition.bounds.begin(), definition.bounds.end()},
                                              &family});
  return family;
}

void OwnMetrics::commit(unsigned version) const {
  for (const auto& [name, declared] : declared_) {
    declared.family->mark(version);
  }
}

namespace metrics::detail {

Family& Metric::declare(Verb verb, const Injection& injection) const {
  const Kind kind =
      verb == Verb::count ? Kind::counter : (verb == Verb::set ? Kind::gauge : Kind::histogram);
  std::string name(options_.name.empty() ? injection.name : options_.name);
  if (kind == Kind::counter && !name.empty() && !name.ends_with("_total")) {
    name += "_total";
  }
  Definition definition{kind, name, options_.help, options_.labels};
  if (!options_.buckets.empty()) {
    definition.bounds = options_.buckets;
  }
  return injection.version.own_metrics().declare(definition);
}

void Metric::apply(Verb verb, double amount, std::span<const std::string_view> values) const {
  Family& family = gyre::detail::injected(family_, "metrics handle");
  if (values.size() != family.label_count()) {
    refuse(family.name(), fmt::format("has {} labels, and is given {} values", family.label_count(),
                                      values.size()));
  }
  if (!std::isfinite(amount) || (verb == Verb::count && amount < 0)) {
    refuse(family.name(), fmt::format("cannot take the amount {}", amount));
  }
  const Series series = family.series(values);
  if (verb == Verb::observe) {
    series.observe(amount);
  } else if (verb == Verb::set) {
    series.set(amount);
  } else {
    series.add(amount);
  }
}

}  // namespace metrics::detail
}  // namespace gyre
