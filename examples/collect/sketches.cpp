#include "sketches.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "event.hpp"

namespace collect {
namespace {

constexpr unsigned index_bits = 14;
constexpr std::size_t register_count = std::size_t{1} << index_bits;

}  // namespace

void Distinct::add(std::uint64_t hash) {
  registers.data.resize(register_count);
  char& chosen = registers.data[hash >> (64 - index_bits)];
  chosen = std::max(chosen, static_cast<char>(std::countl_zero((hash << index_bits) | 1) + 1));
}

// Flajolet and others, 2007. While many registers are empty, their number is the better guide.
double Distinct::estimate() const {
  constexpr auto size = static_cast<double>(register_count);
  if (registers.data.empty()) {
    return 0;
  }
  double sum = 0;
  for (const char rank : registers.data) {
    sum += std::ldexp(1, -rank);
  }
  const auto empty = static_cast<double>(std::ranges::count(registers.data, '\0'));
  const double by_empty = size * std::log(size / empty);
  return by_empty <= 3 * size ? by_empty : 0.7213 / (1 + (1.079 / size)) * size * size / sum;
}

void Commonest::add(std::string_view text) {
  const std::uint64_t hash = hash_of(text);
  if (const auto found = counts.find(hash); found != counts.end()) {
    ++found->second.seen;
    return;
  }
  if (counts.size() >= most) {
    std::vector<std::uint64_t> bounds;
    bounds.reserve(counts.size());
    for (const auto& [each, count] : counts) {
      bounds.push_back(count.seen + count.doubt);
    }
    const auto middle = bounds.begin() + (std::ssize(bounds) / 2);
    std::ranges::nth_element(bounds, middle);
    floor = *middle;
    erase_if(counts,
             [&](const auto& entry) { return entry.second.seen + entry.second.doubt <= floor; });
  }
  counts.emplace(hash, Count{std::string(text), 1, floor});
}

std::vector<std::string> Commonest::top(std::size_t count) const {
  std::vector<std::pair<std::uint64_t, std::string_view>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [hash, each] : counts) {
    ranked.emplace_back(UINT64_MAX - each.seen, each.text);
  }
  count = std::min(count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count));
  std::vector<std::string> texts;
  while (texts.size() < count) {
    texts.emplace_back(ranked[texts.size()].second);
  }
  return texts;
}

std::uint64_t Commonest::count_of(const std::string& text) const {
  const auto found = counts.find(hash_of(text));
  return found != counts.end() ? found->second.seen : 0;
}

}  // namespace collect
