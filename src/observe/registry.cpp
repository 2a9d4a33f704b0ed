#include "observe/registry.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>

#include "observe/metric_page.hpp"
#include "reflect/wording.hpp"

namespace gyre::metrics {
namespace {

constexpr std::size_t longest_value = 200;
constexpr std::size_t longest_help = 1000;

void add_part(std::string& text, std::string_view given, std::size_t longest) {
  std::string part = reflect::valid_text(given, longest);
  std::ranges::replace(part, '\0', ' ');
  text.append(part).push_back('\0');
}

std::size_t count_labels(const Definition& definition) {
  return std::ranges::find(definition.labels, "") - definition.labels.begin();
}

std::span<const double> bounds_of(const Definition& definition) {
  return definition.kind == Kind::histogram ? definition.bounds : std::span<const double>();
}

}  // namespace

Family::Family(Registry& registry, const Definition& definition, std::string_view text)
    : registry_(registry),
      name_(definition.name),
      label_count_(count_labels(definition)),
      most_series_(definition.most_series),
      bounds_(bounds_of(definition).begin(), bounds_of(definition).end()) {
  std::vector<double> values = bounds_;
  values.insert(values.begin(), 0);
  std::tie(stamp_, place_) = registry.append(0, text, values);
}

Series Family::series(std::span<const std::string_view> values) {
  key_.clear();
  for (const std::string_view value : values) {
    const std::string_view kept = value.substr(0, longest_value);
    key_.append(1, static_cast<char>(kept.size())).append(kept);
  }
  if (const auto found = series_.find(key_); found != series_.end()) {
    return {found->second, bounds_};
  }
  if (series_.size() < most_series_) {
    std::string text;
    for (const std::string_view value : values) {
      add_part(text, value, longest_value);
    }
    return {series_[key_] = add_series(text), bounds_};
  }
  if (overflow_ == nullptr) {
    log::warning("a metric has too many label values, and counts further ones as overflow",
                 {{"metric", name_}, {"limit", most_series_}});
    overflow_ = add_series("");
  }
  return {overflow_, bounds_};
}

double* Family::add_series(std::string_view text) {
  const std::vector<double> zeros(bounds_.empty() ? 1 : bounds_.size() + 2);
  return registry_.append(place_, text, zeros).first;
}

Registry::Registry(Loop& /*loop*/) : page_(page_size) {}

void Registry::share(const Descriptor& file, std::size_t offset) {
  page_ = Mapping(file, offset, page_size, Mapping::Access::write);
}

Family& Registry::family(const Definition& definition) {
  std::string text{std::to_underlying(definition.kind), '\0'};
  add_part(text, definition.name, longest_value);
  add_part(text, definition.help, longest_help);
  for (const std::string_view label :
       std::span(definition.labels).first(count_labels(definition))) {
    add_part(text, label, longest_value);
  }
  std::string identity = text;
  const std::span<const double> bounds = bounds_of(definition);
  identity.append(reinterpret_cast<const char*>(bounds.data()), bounds.size_bytes());
  return families_.try_emplace(std::move(identity), *this, definition, text).first->second;
}

std::pair<double*, std::uint32_t> Registry::append(std::uint32_t family, std::string_view text,
                                                   std::span<const double> values) {
  auto* words = static_cast<std::uint64_t*>(page_.data());
  const std::size_t place = std::max<std::size_t>(words[0], 1);
  const std::size_t first_value = place + 1 + words_for(text.size());
  if (!off_page_.empty() || first_value + values.size() > words_for(page_size)) {
    if (off_page_.empty()) {
      log::warning("metrics have used up their 8 MiB, and new series are not shown");
    }
    return {off_page_.emplace_back(values.begin(), values.end()).data(), 0};
  }
  words[place] = std::bit_cast<std::uint64_t>(RecordHead{
      family, static_cast<std::uint16_t>(text.size()), static_cast<std::uint16_t>(values.size())});
  text.copy(reinterpret_cast<char*>(words + place + 1), text.size());
  auto* first = reinterpret_cast<double*>(words + first_value);
  std::ranges::copy(values, first);
  std::atomic_ref(words[0]).store(first_value + values.size(), std::memory_order_release);
  return {first, static_cast<std::uint32_t>(place)};
}

Series series(Loop& loop, const Definition& definition,
              std::initializer_list<std::string_view> labels) {
  return loop.service<Registry>().family(definition).series(labels);
}

}  // namespace gyre::metrics
