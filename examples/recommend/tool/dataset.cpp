#include "tool/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "tool/records.hpp"

namespace recommend {
namespace {

Column item_column() {
  return {{"item", "itemid", "id", "movieid", "movie", "productid", "product", "sku"}, true};
}

// Day and month have to be told apart by more than their order.
std::optional<double> parse_date(const std::string& text) {
  for (const char* format : {"%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"}) {
    std::tm parts{};
    const char* rest = strptime(text.c_str(), format, &parts);
    if (rest == nullptr || parts.tm_year < 0) {
      continue;
    }
    double seconds = 0;
    if (*rest == 'T' || *rest == ' ') {
      rest = strptime(rest + 1, "%H:%M", &parts);
    }
    if (rest != nullptr && *rest == ':') {
      char* end = nullptr;
      seconds = std::strtod(rest + 1, &end);
      rest = end;
    }
    if (rest != nullptr && *rest != '\0' && trimmed(rest) != "UTC") {
      rest = strptime(rest, " %z", &parts);
    }
    if (rest != nullptr && (*rest == '\0' || trimmed(rest) == "UTC")) {
      seconds -= static_cast<double>(parts.tm_gmtoff);
      return static_cast<double>(timegm(&parts)) + seconds;
    }
  }
  return std::nullopt;
}

double time_of(const Record& record, std::string_view text) {
  std::optional<double> time = parse_number(text);
  time = time ? time : parse_date(std::string(text));
  if (!time) {
    record.fail(fmt::format("the time {:?} is neither a plain number nor like 2024-05-31 18:30",
                            text.substr(0, 40)));
  }
  return *time;
}

void put_in_order(std::vector<Rating>& history, const Names& items) {
  std::ranges::stable_sort(history, [&](const Rating& left, const Rating& right) {
    return left.time != right.time ? left.time < right.time
                                   : comes_before(items.ids[left.item], items.ids[right.item]);
  });
  std::unordered_set<Row> met;
  std::ranges::reverse(history);
  std::erase_if(history, [&](const Rating& rating) { return !met.insert(rating.item).second; });
  std::ranges::reverse(history);
}

}  // namespace

void read_catalogue(const std::string& path, Dataset& data) {
  enum { item, title, genres };
  const Layout layout{{item_column(),
                       {{"title", "name"}, false, true},
                       {{"genres", "genre", "categories", "category", "tags"}, false, true}},
                      [](const std::vector<std::string>& fields) {
                        return fields.size() >= 2 && fields.size() <= 3 &&
                               parse_number(fields[item]) && !fields[title].empty();
                      }};
  const std::size_t before = data.listings.size();
  std::unordered_map<std::string, std::string> spellings;
  read_records(path, layout, [&](const Record& record) {
    const std::string id = record.id(item);
    const Row row = data.items.add(id);
    data.listings.resize(data.items.size());
    Listing listing{record[title].empty() ? id : std::string(record[title])};
    std::string names(record[genres]);
    std::ranges::replace_if(names, [](char byte) { return byte == ',' || byte == ';'; }, '|');
    for (const auto part : std::views::split(names, '|')) {
      const std::string_view name = trimmed(std::string_view(part));
      if (!name.empty() && name != "(no genres listed)") {
        std::string key(name.substr(0, name.find_last_not_of('.') + 1));
        std::ranges::transform(key, key.begin(),
                               [](unsigned char byte) { return std::tolower(byte); });
        listing.genres.push_back(data.genres.add(spellings.try_emplace(key, name).first->second));
      }
    }
    Listing& known = data.listings[row];
    if (known.title && (known.title != listing.title || known.genres != listing.genres)) {
      record.fail(fmt::format("the item {:?} is listed twice, in different ways", id));
    }
    known = std::move(listing);
  });
  if (data.listings.size() == before) {
    throw std::runtime_error(path + ": there are no items in it");
  }
}

// With no times, the order of the lines stands for them.
void read_ratings(const std::string& path, Dataset& data) {
  enum { user, item, stars, time };
  Column items = item_column();
  std::erase(items.names, "id");
  const Layout layout{{{{"user", "userid", "customerid", "customer"}, true},
                       items,
                       {{"rating", "score", "stars"}},
                       {{"timestamp", "time", "date", "datetime", "createdat", "ratedat", "ts"}}},
                      [](const std::vector<std::string>& fields) {
                        return fields.size() == 2
                                   ? parse_number(fields[0]) && parse_number(fields[1])
                                   : fields.size() > 2 && fields.size() <= 4 &&
                                         !fields[item].empty() && parse_number(fields[stars]);
                      }};
  double count = 0;
  read_records(path, layout, [&](const Record& record) {
    const Row row = data.users.add(record.id(user));
    data.histories.resize(data.users.size());
    Rating rating{data.items.add(record.id(item)), std::nullopt, ++count};
    if (!record[stars].empty()) {
      rating.stars = static_cast<float>(record.number(record[stars]));
    }
    if (!record[time].empty() || (record.has_header && record.places[time])) {
      rating.time = time_of(record, record[time]);
    }
    data.histories[row].push_back(rating);
  });
  if (count == 0) {
    throw std::runtime_error(path + ": there are no ratings in it");
  }
  for (std::vector<Rating>& history : data.histories) {
    put_in_order(history, data.items);
  }
}

std::vector<std::vector<Rating>> hold_out(Dataset& data) {
  std::vector<std::vector<Rating>> held;
  for (std::vector<Rating>& history : data.histories) {
    const auto first = history.end() - std::ssize(history) / 5;
    held.emplace_back(first, history.end());
    history.erase(first, history.end());
  }
  return held;
}

}  // namespace recommend
