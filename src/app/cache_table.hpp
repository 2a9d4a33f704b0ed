// One Cache in one worker, for one version of the modules.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <memory>
#include <optional>

#include <gyre/app/cache.hpp>
#include <gyre/core/wait_queue.hpp>

#include "app/key_hash.hpp"
#include "observe/registry.hpp"

namespace gyre {

class CacheTable : public Link<CacheTable> {
 public:
  using Value = detail::Shared<detail::CachedValue>;

  struct Load {
    std::string key;
    Value value;
    std::optional<Error> failure;
    WaitQueue waiters;
  };

  CacheTable(Version& version, const detail::CacheType& type);
  ~CacheTable();

  /// Apart from the constructor, since a loader may use its own cache.
  void make_loader();

  std::string_view name() const { return type_.name; }
  Version& version() const { return version_; }

  Step<Value> get(std::string key);
  /// Null if there is none yet. Its load, which has then begun, is put in `load` if that is given.
  Value find(std::string_view key, std::shared_ptr<Load>* load = nullptr);
  void forget(std::string_view key);
  void forget_all();

 private:
  struct Entry : Link<Entry> {
    std::string key;
    Value value;
    TimePoint fresh_until;
    TimePoint usable_until;
    std::size_t bytes = 0;
    std::uint64_t use = 0;
    /// The one whose value will be kept.
    std::shared_ptr<Load> load;
  };

  std::shared_ptr<Load> start_load(std::string key);
  Step<> run(std::shared_ptr<Load> load);
  void finish(const Load& load, TimePoint began);
  void make_room();
  void note_use(Entry& entry) {
    entry.use = ++uses_;
    by_use_.push_back(entry);
  }

  void count_bytes(std::size_t bytes);

  Version& version_;
  const detail::CacheType& type_;
  CacheOptions options_;
  Erased loader_;
  std::size_t bytes_ = 0;
  metrics::Series hits_;
  metrics::Series misses_;
  metrics::Series failures_;
  metrics::Series size_;
  TimePoint next_warning_;
  /// Those with a value, from the one that was used longest ago.
  List<Entry> by_use_;
  std::uint64_t uses_ = 0;
  boost::unordered_flat_map<std::string_view, std::unique_ptr<Entry>, KeyHash> entries_;
};

}  // namespace gyre
