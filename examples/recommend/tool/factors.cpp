#include "tool/factors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "tool/npy.hpp"
#include "tool/records.hpp"

namespace recommend {
namespace {

constexpr std::size_t most_factors = 4096;

struct NamedRows {
  Vectors vectors;
  /// Empty if the file has none.
  std::vector<std::string> ids;
};

Column id_column() {
  return {{"id", "item", "itemid", "movieid", "productid", "user", "userid"}};
}

bool is_whole(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Such as "[0.5, -1.5]", NumPy's "[ 0.5 -1.5]", or Spark's "WrappedArray(0.5, -1.5)".
void add_listed(const Record& record, std::string_view list, std::vector<float>& values) {
  list.remove_prefix(list.find_first_of("[({") + 1);
  std::string text(list.substr(0, list.find_last_of("])}")));
  // In "[0,1, 0,2]", only a comma before a space comes between numbers.
  const bool keeps_commas = record.has_decimal_comma &&
                            text.find_first_of(" ;") != std::string::npos && !text.contains('.');
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_decimal = text[at] == ',' && keeps_commas && text[at + 1] != ' ';
    text[at] = std::string_view(",|;\n").contains(text[at]) && !is_decimal ? ' ' : text[at];
  }
  for (const auto part : std::views::split(text, ' ')) {
    if (!part.empty()) {
      values.push_back(static_cast<float>(record.number(std::string_view(part))));
    }
  }
}

// Columns such as f0 and f1 are put in the order of their numbers, and then any others are left
// out.
std::vector<std::size_t> factor_places(const std::vector<std::string>& headings,
                                       std::initializer_list<std::optional<std::size_t>> of_ids) {
  const auto number_of = [&](std::size_t place) {
    const std::string& heading = headings[place];
    return parse_number(heading.substr(heading.find_last_not_of("0123456789") + 1));
  };
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < headings.size(); ++place) {
    if (!headings[place].empty() && std::ranges::count(of_ids, place) == 0) {
      places.push_back(place);
    }
  }
  if (std::ranges::any_of(places,
                          [&](std::size_t place) { return number_of(place).has_value(); })) {
    std::erase_if(places, [&](std::size_t place) { return !number_of(place); });
    std::ranges::stable_sort(places, {}, number_of);
  }
  return places;
}

// With no header, a first field that no factor would look like is the id.
NamedRows read_text(const std::string& path) {
  enum { id, list, first_factor, index };
  const Layout layout{{id_column(),
                       {{"features", "factors", "vector", "embedding"}},
                       {{"f0", "f1", "factor0", "factor1"}, false, true},
                       {{"index", "unnamed0"}}},
                      [](const std::vector<std::string>& fields) {
                        const auto is_factor = [](std::string text) {
                          std::ranges::replace(text, ',', '.');
                          return parse_number(text).has_value();
                        };
                        return fields.size() >= 2 &&
                               ((fields.size() == 2 && fields[list].ends_with(']')) ||
                                std::all_of(fields.begin() + 1, fields.end(), is_factor)) &&
                               !std::all_of(fields.begin() + 1, fields.end(), is_whole);
                      }};
  NamedRows rows;
  std::vector<float>& values = rows.vectors.values;
  std::optional<bool> has_ids;
  std::vector<std::string> headings;
  std::vector<std::size_t> headed;
  read_records(path, layout, [&](const Record& record) {
    std::string first = record.fields.empty() ? "" : record.fields.front();
    std::ranges::replace(first, ',', '.');
    has_ids = has_ids.value_or(record.has_header ? record.places[id] || record.places[index]
                                                 : is_whole(first) || !parse_number(first));
    if (*has_ids) {
      rows.ids.push_back(record.id(record.places[id] ? id : index));
    }
    const std::size_t before = values.size();
    if (record.has_header ? record.places[list].has_value() : record[list].ends_with(']')) {
      add_listed(record, record[list], values);
    } else if (*has_ids && !record.headings.empty()) {
      if (headings != record.headings) {
        headings = record.headings;
        headed = factor_places(headings, {record.places[id], record.places[index]});
      }
      for (const std::size_t place : headed) {
        const std::string_view text =
            place < record.fields.size() ? record.fields[place] : std::string_view();
        if (text.empty()) {
          record.fail(
              fmt::format("the column {:?} is taken for a factor, but is empty", headings[place]));
        }
        values.push_back(static_cast<float>(record.number(text)));
      }
    } else {
      for (std::size_t place = 0; place < record.fields.size(); ++place) {
        if (!*has_ids || place != record.places[id]) {
          values.push_back(static_cast<float>(record.number(record.fields[place])));
        }
      }
    }
    const std::size_t count = values.size() - before;
    rows.vectors.width = before == 0 ? count : rows.vectors.width;
    if (count == 0 || count != rows.vectors.width) {
      record.fail(count == 0 ? R"(there are no factors; call their list "features")"
                             : fmt::format("there are {} factors, but the first row has {}", count,
                                           rows.vectors.width));
    }
    if (!std::all_of(&values[before], &values[before] + count,
                     [](float each) { return std::isfinite(each); })) {
      record.fail("a factor is too large for 32 bits");
    }
  });
  return rows;
}

// np.savetxt writes a column of ids as 1.000000e+00, and pandas an index with no name.
void take_ids_from_first_column(NamedRows& rows) {
  auto& [width, values] = rows.vectors;
  for (std::size_t start = 0; start < values.size(); start += width) {
    if (values[start] != std::floor(values[start]) || values[start] < 0) {
      return;
    }
  }
  std::vector<float> rest;
  for (std::size_t start = 0; start < values.size(); start += width) {
    if (values[start] >= 1 << 24) {
      throw std::runtime_error("a first column of large whole numbers needs the heading \"id\"");
    }
    rows.ids.push_back(std::to_string(std::lround(values[start])));
    rest.insert(rest.end(), &values[start] + 1, &values[start] + width);
  }
  values = std::move(rest);
  --width;
}

std::vector<std::string> read_ids(const std::string& path) {
  if (is_npy(path)) {
    return read_npy_ids(path);
  }
  const Layout layout{{id_column()}, [](const std::vector<std::string>& fields) {
                        return fields.size() == 1 &&
                               fields[0].find_first_of(",;") == std::string::npos;
                      }};
  std::vector<std::string> ids;
  read_records(path, layout, [&](const Record& record) { ids.push_back(record.id(0)); });
  return ids;
}

}  // namespace

Vectors read_factors(const std::string& path, const std::string& ids_path, Names& names) {
  NamedRows rows;
  auto& [width, values] = rows.vectors;
  if (is_npy(path)) {
    values = read_npy_floats(path, width);
  } else {
    rows = read_text(path);
    if (rows.ids.empty() && ids_path.empty() && width > 2) {
      take_ids_from_first_column(rows);
    }
  }
  if (values.empty() || width > most_factors) {
    throw std::runtime_error(
        fmt::format("{}: expected a row for each id, of 1 to {} factors", path, most_factors));
  }
  const std::size_t count = values.size() / width;
  rows.ids = ids_path.empty() ? std::move(rows.ids) : read_ids(ids_path);
  if (!ids_path.empty() && rows.ids.size() != count) {
    throw std::runtime_error(
        fmt::format("{} has {} ids, but {} has {} rows; give one for each, "
                    "with no heading",
                    ids_path, rows.ids.size(), path, count));
  }
  // Row numbers in place of ids would put every title on the wrong item.
  const auto is_row = [&](const std::string& id) {
    return is_whole(id) && parse_number(id) < count;
  };
  if (rows.ids.empty() && !std::ranges::all_of(names.ids, is_row)) {
    throw std::runtime_error(path +
                             " has no ids, and those of the catalogue or the ratings are not its "
                             "row numbers; give --item-ids or --user-ids");
  }
  Vectors placed{width};
  placed.values.reserve((names.size() + count) * width);
  std::vector<bool> is_placed;
  for (std::size_t index = 0; index < count; ++index) {
    const Row row = names.add(rows.ids.empty() ? std::to_string(index) : rows.ids[index]);
    is_placed.resize(names.size());
    placed.values.resize(names.size() * width);
    if (is_placed[row]) {
      throw std::runtime_error(
          fmt::format("{}: row {} repeats the id {:?}", path, index + 1, names.ids[row]));
    }
    is_placed[row] = true;
    std::copy_n(&values[index * width], width, &placed.values[row * width]);
  }
  if (count < names.size()) {
    fmt::print(stderr, "{}: {} ids of the catalogue or the ratings have no factors\n", path,
               names.size() - count);
  }
  return placed;
}

}  // namespace recommend
