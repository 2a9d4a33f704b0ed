#include "observe/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "observe/metric_page.hpp"
#include "reflect/wording.hpp"

namespace gyre::metrics {
namespace {

// Each worker that ends may leave label values of its own behind.
constexpr std::size_t most_retired_series = 20'000;

struct Record {
  std::size_t place;
  std::size_t family;
  std::string text;
  std::vector<double> values;
};

std::vector<Record> read_records(const std::uint64_t* page) {
  const auto word = [&](std::size_t index) {
    return __atomic_load_n(page + index, __ATOMIC_ACQUIRE);
  };
  const std::size_t used = std::min(word(0), words_for(page_size));
  std::vector<Record> records;
  for (std::size_t place = 1; place < used;) {
    const auto head = std::bit_cast<RecordHead>(word(place));
    const std::size_t first_value = place + 1 + words_for(head.text_size);
    if (head.value_count == 0 || first_value + head.value_count > used) {
      break;
    }
    Record& record = records.emplace_back(
        place, head.family,
        std::string(reinterpret_cast<const char*>(page + place + 1), head.text_size));
    for (place = first_value; record.values.size() < head.value_count; ++place) {
      record.values.push_back(std::bit_cast<double>(word(place)));
    }
  }
  return records;
}

// Nothing if it is malformed.
std::optional<FamilyTotal> read_family(const Record& record) {
  const std::vector<std::string> parts = split_labels(record.text);
  if (parts.size() < 3 || parts[0].size() != 1) {
    return std::nullopt;
  }
  return FamilyTotal{parts[0][0],
                     parts[1],
                     parts[2],
                     {parts.begin() + 3, parts.end()},
                     {record.values.begin() + 1, record.values.end()},
                     record.values[0]};
}

// Gives its index among those of its name.
std::size_t merge(std::vector<FamilyTotal>& shapes, const FamilyTotal& given) {
  const auto found = std::ranges::find_if(shapes, [&](const FamilyTotal& each) {
    return each.kind == given.kind && each.labels == given.labels && each.bounds == given.bounds;
  });
  if (found == shapes.end()) {
    shapes.push_back(given);
    return shapes.size() - 1;
  }
  if (given.version > found->version) {
    found->version = given.version;
    found->help = given.help;
  }
  return found - shapes.begin();
}

void add_page(Totals& totals, const std::uint64_t* page, bool is_retired) {
  std::map<std::size_t, std::pair<std::vector<FamilyTotal>*, std::size_t>> by_place;
  for (const Record& record : read_records(page)) {
    if (const auto given = record.family == 0 ? read_family(record) : std::nullopt) {
      std::vector<FamilyTotal>& shapes = totals.families[given->name];
      by_place[record.place] = {&shapes, merge(shapes, *given)};
    } else if (const auto found = by_place.find(record.family); found != by_place.end()) {
      FamilyTotal& family = found->second.first->at(found->second.second);
      if (record.values.size() != (family.bounds.empty() ? 1 : family.bounds.size() + 2) ||
          (is_retired && Kind{family.kind} == Kind::gauge)) {
        continue;
      }
      const bool overflows = is_retired && family.series.size() >= most_retired_series &&
                             !family.series.contains(record.text);
      std::vector<double>& sums = family.series[overflows ? "" : record.text];
      sums.resize(record.values.size());
      std::ranges::transform(sums, record.values, sums.begin(), std::plus());
    }
  }
}

std::string escape(std::string_view text, bool is_quoted) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\n' || letter == '\\' || (is_quoted && letter == '"')) {
      escaped += '\\';
    }
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

std::string label_list(const FamilyTotal& family, std::string_view text) {
  const std::vector<std::string> values = split_labels(text);
  if (values.size() != family.labels.size()) {
    return R"(overflow="true")";
  }
  std::string list;
  for (std::size_t index = 0; index < values.size(); ++index) {
    list += fmt::format(R"({}{}="{}")", index > 0 ? "," : "", family.labels[index],
                        escape(values[index], true));
  }
  return list;
}

void write_series(std::string& out, const FamilyTotal& family, const std::string& labels,
                  const std::vector<double>& values) {
  const auto line = [&](std::string_view suffix, const std::string& list, double value) {
    out += fmt::format("{}{}{} {}\n", family.name, suffix, list.empty() ? "" : "{" + list + "}",
                       value);
  };
  if (family.bounds.empty()) {
    line("", labels, values[0]);
    return;
  }
  double so_far = 0;
  for (std::size_t bucket = 0; bucket <= family.bounds.size(); ++bucket) {
    so_far += values[1 + bucket];
    line("_bucket",
         fmt::format(
             R"({}{}le="{}")", labels, labels.empty() ? "" : ",",
             bucket < family.bounds.size() ? fmt::format("{}", family.bounds[bucket]) : "+Inf"),
         so_far);
  }
  line("_sum", labels, values[0]);
  line("_count", labels, so_far);
}

}  // namespace

std::vector<std::string> split_labels(std::string_view values) {
  std::vector<std::string> parts;
  while (!values.empty()) {
    parts.emplace_back(reflect::take_until(values, '\0'));
  }
  return parts;
}

double FamilyTotal::count(const std::vector<double>& values) const {
  return bounds.empty() ? values[0] : std::accumulate(values.begin() + 1, values.end(), 0.0);
}

double FamilyTotal::quantile(const std::vector<double>& values, double share) const {
  double left = share * count(values);
  for (std::size_t bucket = 0; bucket < bounds.size() && left > 0; ++bucket) {
    const double inside = values[1 + bucket];
    if (left <= inside) {
      return std::lerp(bucket > 0 ? bounds[bucket - 1] : 0, bounds[bucket], left / inside);
    }
    left -= inside;
  }
  return left > 0 ? bounds.back() : 0;
}

void Totals::add(const std::uint64_t* page) {
  add_page(*this, page, false);
}

void Totals::retire(const std::uint64_t* page) {
  add_page(*this, page, true);
}

const FamilyTotal* Totals::find(std::string_view name) const {
  const auto found = families.find(std::string(name));
  return found != families.end()
             ? &*std::ranges::max_element(found->second, {}, &FamilyTotal::version)
             : nullptr;
}

std::string Totals::to_text() const {
  double latest = 0;
  for (const auto& [name, shapes] : families) {
    latest = std::max(latest, find(name)->version);
  }
  std::string out;
  for (const auto& [name, shapes] : families) {
    const FamilyTotal& family = *find(name);
    const bool is_removed_gauge =
        Kind{family.kind} == Kind::gauge && family.version < latest && !name.starts_with("gyre_");
    if (family.series.empty() || is_removed_gauge) {
      continue;
    }
    const bool is_counter = Kind{family.kind} == Kind::counter;
    out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escape(family.help, false),
                       family.bounds.empty() ? (is_counter ? "counter" : "gauge") : "histogram");
    for (const auto& [labels, values] : family.series) {
      write_series(out, family, label_list(family, labels), values);
    }
  }
  return out;
}

}  // namespace gyre::metrics
