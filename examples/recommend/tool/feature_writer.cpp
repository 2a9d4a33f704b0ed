#include "tool/feature_writer.hpp"

#include <algorithm>
#include <cmath>

#include <gyre/core/loop.hpp>
#include <gyre/redis.hpp>
#include <gyre/sql.hpp>

#include "engine/defaults.hpp"
#include "tool/progress.hpp"

namespace recommend {
namespace {

constexpr std::size_t batch_size = 2000;

struct Entry {
  std::string id;
  /// The id if there is none, and then a title that is stored stays.
  std::string title;
  float quality;
};

// Its mean rating in standard deviations, drawn towards the mean of all while it has few.
std::vector<float> qualities_of(const Dataset& data) {
  constexpr double weight_of_mean = 10;
  std::vector<double> sums(data.items.size());
  std::vector<double> counts(data.items.size());
  double sum = 0;
  double squares = 0;
  double count = 0;
  for (const std::vector<Rating>& history : data.histories) {
    for (const auto& [item, stars, time] : history) {
      if (stars) {
        sums[item] += *stars;
        ++counts[item];
        sum += *stars;
        squares += double{*stars} * *stars;
        ++count;
      }
    }
  }
  std::vector<float> qualities(sums.size());
  const double mean = sum / count;
  const double deviation = std::sqrt((squares / count) - (mean * mean));
  for (std::size_t item = 0; item < sums.size() && deviation > 1e-6; ++item) {
    const double excess = (sums[item] - (counts[item] * mean)) / (counts[item] + weight_of_mean);
    qualities[item] = static_cast<float>(std::clamp(excess / deviation, -1.0, 1.0));
  }
  return qualities;
}

gyre::Step<> store(gyre::Sql database, const std::vector<Entry>& batch) {
  co_await database.execute(
      "CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, title TEXT NOT NULL, "
      "quality REAL NOT NULL, available INTEGER NOT NULL DEFAULT 1) WITHOUT ROWID");
  co_await database.execute(
      "INSERT INTO items (id, title, quality) "
      "SELECT value ->> 'id', value ->> 'title', value ->> 'quality' FROM json_each(?) WHERE true "
      "ON CONFLICT (id) DO UPDATE SET quality = excluded.quality, "
      "title = iif(excluded.title = id, title, excluded.title)",
      batch);
}

gyre::Step<> store(gyre::Redis redis, const std::vector<Entry>& batch) {
  const auto write = [&](const Entry& entry) -> gyre::Step<> {
    const std::string key = redis_key(entry.id);
    const Features old = (co_await redis.get<Features>(key)).value_or(Features{entry.id});
    co_await redis.set(key, Features{entry.title == entry.id ? old.title : entry.title,
                                     entry.quality, old.available});
  };
  co_await gyre::all(batch, write, batch_size);
}

template <class Store>
void write_to(gyre::Loop& loop, const Store& target, const Dataset& data) {
  const std::vector<float> qualities = qualities_of(data);
  Progress progress("storing features", qualities.size());
  std::vector<Entry> batch;
  for (Row item = 0; item < qualities.size(); ++item) {
    const std::string& id = data.items.ids[item];
    batch.emplace_back(id,
                       item < data.listings.size() ? data.listings[item].title.value_or(id) : id,
                       qualities[item]);
    if (batch.size() == batch_size || item + 1 == qualities.size()) {
      gyre::run(loop, store(target, batch));
      batch.clear();
      progress.reach(item);
    }
  }
}

}  // namespace

void write_features(const Dataset& data, const std::string& url) {
  gyre::Loop loop;
  if (url.starts_with("redis")) {
    const gyre::redis::Client client(loop, {.url = gyre::Secret(url)});
    write_to<gyre::Redis>(loop, client, data);
  } else if (url.starts_with("sqlite:")) {
    const gyre::sql::Database database(loop, {.url = gyre::Secret(url)});
    write_to<gyre::Sql>(loop, database, data);
  } else {
    throw std::runtime_error(R"(--features takes "sqlite:FILE" or "redis://HOST")");
  }
}

}  // namespace recommend
