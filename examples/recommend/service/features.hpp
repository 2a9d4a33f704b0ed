// Items' features, through a Cache, from SQLite or Redis.
#pragma once

#include <gyre/redis.hpp>
#include <gyre/sql.hpp>

#include "engine/model.hpp"
#include "engine/slate.hpp"

namespace recommend {

/// A handle has the name of its table, and here three tables have one name.
template <class Handle>
struct OfFeatures : Handle {
  static OfFeatures inject(gyre::Injection injection) {
    injection.name = "features";
    return {Handle::inject(injection)};
  }
};

struct LoadFeatures {
  enum class Store { sqlite, redis };
  struct Choice {
    Store store = Store::sqlite;
  };

  static constexpr gyre::CacheOptions options{.ttl = std::chrono::minutes(1),
                                              .stale = std::chrono::hours(1),
                                              .time_limit = std::chrono::seconds(2)};

  OfFeatures<gyre::Settings<Choice>> choice;
  OfFeatures<gyre::Sql> sql;
  OfFeatures<gyre::Redis> redis;

  gyre::Step<std::optional<Features>> operator()(std::string item) const;
};

/// A stage. If it is cancelled, the candidates keep what features they have by then.
struct FetchFeatures {
  gyre::Snapshot<Model> model;
  gyre::Cache<LoadFeatures> cache;

  gyre::Step<> operator()(const Query& query, Slate& slate) const;
};

}  // namespace recommend
