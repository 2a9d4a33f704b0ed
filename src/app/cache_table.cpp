#include "app/cache_table.hpp"

#include <fmt/core.h>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/observe/log.hpp>
#include <gyre/reflect/footprint.hpp>

#include "app/meters.hpp"
#include "app/runtime.hpp"
#include "app/version.hpp"
#include "observe/outcall.hpp"

namespace gyre {
namespace {

constexpr Duration pause_after_failed_refresh = std::chrono::seconds(1);

// The allocator's headers, the value's count of owners, and the place in the table.
constexpr std::size_t overhead = 128;

Step<> invalidate_everywhere(CacheTable& table, std::optional<std::string> key) {
  Step<> telling =
      table.version().runtime().tell_all({key ? Notice::Kind::forget_key : Notice::Kind::forget_all,
                                          table.name(), key ? std::string_view(*key) : ""});
  co_await std::move(telling);
}

}  // namespace

CacheTable::CacheTable(Version& version, const detail::CacheType& type)
    : version_(version), type_(type), options_(type.options) {
  const std::string table = fmt::format("cache.{}", type.name);
  version.document().read(table, reflect::type_of<CacheOptions>(), &options_);
  if (options_.ttl < Duration::zero() || options_.stale < Duration::zero() ||
      options_.time_limit <= Duration::zero()) {
    throw Error(Code::invalid_argument,
                fmt::format("{}: the cache {} needs a time_limit above 0, and a ttl and a stale "
                            "of 0 or more",
                            version.document().where(table), type.name));
  }
  version.runtime().add_cache(*this);
  Loop& loop = version.runtime().loop();
  hits_ = metrics::series(loop, meters::cache_lookups, {type.name, "hit"});
  misses_ = metrics::series(loop, meters::cache_lookups, {type.name, "miss"});
  failures_ = metrics::series(loop, meters::cache_failures, {type.name});
  size_ = metrics::series(loop, meters::cache_bytes, {type.name});
}

CacheTable::~CacheTable() {
  count_bytes(0);
}

// By the difference, since an old version's table adds to the same gauge.
void CacheTable::count_bytes(std::size_t bytes) {
  size_.add(static_cast<double>(bytes) - static_cast<double>(std::exchange(bytes_, bytes)));
}

void CacheTable::make_loader() {
  loader_ = type_.make_loader({.version = version_});
}

CacheTable::Value CacheTable::find(std::string_view key, std::shared_ptr<Load>* load) {
  if (key.size() > max_key_size) {
    throw Error(Code::invalid_argument, fmt::format("a key is longer than {} bytes", max_key_size));
  }
  const TimePoint now = version_.runtime().loop().now();
  const auto found = entries_.find(key);
  Entry* entry = found != entries_.end() ? found->second.get() : nullptr;
  if (entry != nullptr && entry->value && now < entry->usable_until) {
    // One that is in the latest quarter is in no danger, and moving it would touch two others.
    if (uses_ - entry->use >= entries_.size() / 4) {
      note_use(*entry);
    }
    if (now >= entry->fresh_until && !entry->load) {
      start_load(std::string(key));
    }
    hits_.add();
    return entry->value;
  }
  misses_.add();
  const auto begun = entry != nullptr && entry->load ? entry->load : start_load(std::string(key));
  if (load != nullptr) {
    *load = begun;
  }
  return {};
}

Step<CacheTable::Value> CacheTable::get(std::string key) {
  std::shared_ptr<Load> load;
  if (Value value = find(key, &load)) {
    co_return value;
  }
  const Outcall outcall({"Cache", name(), {}, key}, trace::Kind::internal);
  WaitQueue::Place place(load->waiters);
  co_await place;
  if (load->failure) {
    throw *load->failure;
  }
  co_return load->value;
}

std::shared_ptr<CacheTable::Load> CacheTable::start_load(std::string key) {
  auto load = std::make_shared<Load>(std::move(key));
  version_.background().adopt(run(load), false);
  // The others tell only a worker that owns slots of what is out of date.
  if (version_.runtime().is_member()) {
    auto found = entries_.find(load->key);
    if (found == entries_.end()) {
      auto entry = std::make_unique<Entry>();
      entry->key = load->key;
      const std::string_view own_key = entry->key;
      found = entries_.emplace(own_key, std::move(entry)).first;
    }
    found->second->load = load;
  }
  return load;
}

Step<> CacheTable::run(std::shared_ptr<Load> load) {
  const TimePoint began = version_.runtime().loop().now();
  try {
    Erased object = co_await timeout(options_.time_limit, type_.load(loader_.get(), load->key));
    load->value = Value(new detail::CachedValue);
    load->value->object = std::move(object);
  } catch (...) {
    load->failure = to_error(std::current_exception());
    failures_.add();
  }
  // An outage fails a load for every key.
  if (load->failure && load->waiters.empty() && began >= next_warning_) {
    next_warning_ = began + pause_after_failed_refresh;
    log::warning("a Cache's load failed", {{"cache", name()}, {"error", load->failure->message()}});
  }
  load->waiters.wake_all();
  finish(*load, began);
}

void CacheTable::finish(const Load& load, TimePoint began) {
  const auto found = entries_.find(load.key);
  if (found == entries_.end() || found->second->load.get() != &load) {
    return;
  }
  Entry& entry = *found->second;
  entry.load.reset();
  const TimePoint now = version_.runtime().loop().now();
  if (load.failure) {
    entry.fresh_until = now + pause_after_failed_refresh;
    if (!entry.value || now >= entry.usable_until) {
      forget(load.key);
    }
    return;
  }
  const std::size_t bytes = sizeof entry + overhead + entry.key.size() + type_.value->size +
                            reflect::measure(*type_.value, load.value->object.get()).bytes;
  if (bytes > options_.size.bytes) {
    forget(load.key);
    return;
  }
  count_bytes(bytes_ + bytes - std::exchange(entry.bytes, bytes));
  entry.value = load.value;
  entry.fresh_until = later(began, options_.ttl);
  entry.usable_until =
      entry.fresh_until == never ? never : later(entry.fresh_until, options_.stale);
  note_use(entry);
  make_room();
}

void CacheTable::make_room() {
  while (bytes_ > options_.size.bytes) {
    Entry& oldest = *by_use_.pop_front();
    count_bytes(bytes_ - std::exchange(oldest.bytes, 0));
    oldest.value = {};
    if (!oldest.load) {
      forget(oldest.key);
    }
  }
}

void CacheTable::forget(std::string_view key) {
  if (const auto found = entries_.find(key); found != entries_.end()) {
    count_bytes(bytes_ - found->second->bytes);
    entries_.erase(found);
  }
}

void CacheTable::forget_all() {
  entries_ = decltype(entries_)();
  count_bytes(0);
}

CacheTable* detail::find_cache(const Injection& injection, const CacheType& type) {
  return &injection.version.cache(type);
}

Step<CacheTable::Value> detail::get_cached(CacheTable* table, std::string key) {
  return injected(table, "Cache").get(std::move(key));
}

CacheTable::Value detail::find_cached(CacheTable* table, std::string_view key) {
  return injected(table, "Cache").find(key);
}

// It follows a write, and has to happen even if the writer's deadline has passed since.
Step<> detail::invalidate_cached(CacheTable* table, std::optional<std::string> key) {
  Step<> step = invalidate_everywhere(injected(table, "Cache"), std::move(key));
  step.frame().starts_when_cancelled = true;
  return step;
}

}  // namespace gyre
