// Items' features from Redis, in a cache that threads share.
#pragma once

#include <hiredis/hiredis.h>

#include <array>
#include <chrono>
#include <memory>
#include <mutex>
#include <unordered_map>

#include <gyre/reflect/json.hpp>

#include "engine/defaults.hpp"
#include "engine/model.hpp"
#include "engine/slate.hpp"

namespace bench {

/// Each thread has one. All that a request lacks is asked for in one pipeline, and while one thread
/// renews an entry, the others use it as it is.
class FeatureReader {
 public:
  using Features = recommend::Features;
  using Held = std::shared_ptr<const Features>;
  using Clock = std::chrono::steady_clock;

  struct Entry {
    Held features;
    Clock::time_point expiry;
  };
  struct Shard {
    std::mutex mutex;
    std::unordered_map<std::string_view, Entry> entries;
  };
  using Shards = std::array<Shard, 64>;

  FeatureReader(const recommend::Model& model, Shards& shards, int port)
      : model_(model), shards_(shards), redis_(redisConnect("127.0.0.1", port), redisFree) {}

  void fill(recommend::Slate& slate) {
    held_.clear();
    missing_.clear();
    now_ = Clock::now();
    slate.want_features(
        [&](recommend::Row item, const Features*& place) { ask(model_.items[item], place); });
    for (const auto& [id, place] : missing_) {
      *place = held_.emplace_back(read_reply()).get();
      Shard& shard = shard_of(id);
      const std::scoped_lock lock(shard.mutex);
      shard.entries[id] = {held_.back(), now_ + ttl};
    }
  }

 private:
  static constexpr std::chrono::seconds ttl{1};

  Shard& shard_of(std::string_view id) {
    return shards_[std::hash<std::string_view>()(id) % shards_.size()];
  }

  void ask(std::string_view id, const Features*& place) {
    {
      Shard& shard = shard_of(id);
      const std::scoped_lock lock(shard.mutex);
      Entry& entry = shard.entries[id];
      if (entry.features && now_ < entry.expiry) {
        place = held_.emplace_back(entry.features).get();
        return;
      }
      entry.expiry = now_ + ttl;
    }
    const std::string key = recommend::redis_key(id);
    std::array<const char*, 2> words{"GET", key.c_str()};
    redisAppendCommandArgv(redis_.get(), words.size(), words.data(), nullptr);
    missing_.emplace_back(id, &place);
  }

  Held read_reply() {
    void* got = nullptr;
    redisGetReply(redis_.get(), &got);
    const std::unique_ptr<redisReply, void (*)(void*)> reply(static_cast<redisReply*>(got),
                                                             freeReplyObject);
    if (!reply || reply->type != REDIS_REPLY_STRING) {
      throw std::runtime_error("Redis has not given an item's features");
    }
    return std::make_shared<Features>(
        gyre::from_json<Features>(std::string_view(reply->str, reply->len)));
  }

  const recommend::Model& model_;
  Shards& shards_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> redis_;
  Clock::time_point now_;
  std::vector<Held> held_;
  std::vector<std::pair<std::string_view, const Features**>> missing_;
};

}  // namespace bench
