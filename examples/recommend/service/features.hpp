// Items' features, through a Cache, from SQLite or Redis. Only a node with the data role reads
// those.
#pragma once

#include <gyre/gyre.hpp>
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

struct ReadFeatures {
  enum class Store { sqlite, redis };
  struct Choice {
    Store store = Store::sqlite;
  };
  struct Request {
    std::string item;
  };

  OfFeatures<gyre::Settings<Choice>> choice;
  OfFeatures<gyre::Sql> sql;
  OfFeatures<gyre::Redis> redis;

  gyre::Step<std::optional<Features>> operator()(Request request) const;
};

struct LoadFeatures {
  static constexpr gyre::CacheOptions options{.ttl = std::chrono::minutes(1),
                                              .stale = std::chrono::hours(1),
                                              .time_limit = std::chrono::seconds(2)};

  gyre::Service<ReadFeatures> read;

  gyre::Step<std::optional<Features>> operator()(std::string item) const {
    return read(ReadFeatures::Request{std::move(item)});
  }
};

/// A stage. If it is cancelled, the candidates keep what features they have by then.
struct FetchFeatures {
  gyre::Snapshot<Model> model;
  gyre::Cache<LoadFeatures> cache;

  gyre::Step<> operator()(const Query& query, Slate& slate) const;
};

}  // namespace recommend
