// A worker's copies of slow reads. The loader is a struct, whose handles are filled in:
//
//   struct LoadPrice {
//     gyre::Sql shop;
//     gyre::Step<int> operator()(std::string item) const;
//   };
//   gyre::Cache<LoadPrice> prices;  // co_await prices.get("pen")
//
// Every handle with the same loader is the same cache. A load belongs to the cache, so a caller
// that is cancelled returns at once and leaves it running for the others.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <gyre/app/session_type.hpp>
#include <gyre/core/shared.hpp>

namespace gyre {

/// A loader's `static constexpr gyre::CacheOptions options`. The table [cache.<Loader>] in
/// gyre.toml overrides these.
struct CacheOptions {
  /// For how long a value is fresh, from the start of its load.
  Duration ttl = std::chrono::minutes(1);
  /// For how much longer it is served at once, while a new one loads.
  Duration stale{0};
  /// For each worker. The values that were used longest ago make way.
  ByteSize size{64 << 20};
  /// The deadline of a load.
  Duration time_limit = std::chrono::seconds(30);
};

class CacheTable;

namespace detail {

struct CachedValue final : Counted {
  Erased object;
};

struct CacheType {
  std::string_view name;
  const reflect::Type* value;
  CacheOptions options;
  Erased (*make_loader)(const Injection& injection);
  Step<Erased> (*load)(void* loader, std::string_view key);
};

CacheTable* find_cache(const Injection& injection, const CacheType& type);
Step<Shared<CachedValue>> get_cached(CacheTable* table, std::string key);
Shared<CachedValue> find_cached(CacheTable* table, std::string_view key);
Step<> invalidate_cached(CacheTable* table, std::optional<std::string> key);

template <class Loader, class = decltype(signature_of(&Loader::operator()))>
struct LoaderTraits {
  static_assert(false, "Give a Cache's loader an operator() that takes one key.");
};

template <class Loader, bool IsConst, class Returned, class Parameter>
struct LoaderTraits<Loader, Signature<IsConst, Returned, Parameter>> {
  static_assert(is_step<Returned>, "Have a Cache's loader return a Step of the value.");
  using Key = std::remove_cvref_t<Parameter>;
  using Value = gyre::Awaited<Returned>;
  static constexpr bool is_text = std::is_convertible_v<Key, std::string_view>;

  static std::string encode_key(const std::conditional_t<is_text, std::string_view, Key>& key) {
    if constexpr (is_text) {
      return std::string(key);
    } else {
      Buffer json;
      encode(key, json);
      return std::string(json.view());
    }
  }

  static Step<Erased> load(void* erased, std::string_view key) {
    Loader& loader = *static_cast<Loader*>(erased);
    if constexpr (is_text) {
      Value value = co_await loader(Key(key));
      co_return Erased(new Value(std::move(value)));
    } else {
      Value value = co_await loader(decode<Key>(key));
      co_return Erased(new Value(std::move(value)));
    }
  }

  static Erased make(const Injection& injection) {
    Erased loader(new Loader{});
    inject_handles(*static_cast<Loader*>(loader.get()), injection);
    return loader;
  }

  static const CacheType& type() {
    static const CacheType described = [] {
      CacheType made{reflect::type_name<Loader>(), &reflect::type_of<Value>(), {}, make, load};
      if constexpr (requires { CacheOptions(Loader::options); }) {
        made.options = Loader::options;
      }
      return made;
    }();
    return described;
  }
};

}  // namespace detail

/// A value that stays as it is for as long as this is kept, whatever becomes of it in the cache.
template <class Value>
class Cached {
 public:
  explicit Cached(detail::Shared<detail::CachedValue> value) : value_(std::move(value)) {}

  const Value* operator->() const { return static_cast<const Value*>(value_->object.get()); }
  const Value& operator*() const { return *operator->(); }

 private:
  detail::Shared<detail::CachedValue> value_;
};

template <class Loader>
class Cache {
 public:
  using IsHandle = void;

  /// A Step of a copy of the value. The loader's error goes to each caller that waits, and is not
  /// kept.
  template <class Key>
  auto get(const Key& key) const {
    using Traits = detail::LoaderTraits<Loader>;
    return copy<typename Traits::Value>(detail::get_cached(table_, Traits::encode_key(key)));
  }

  /// The same with no copy: a Step of `Cached<Value>`.
  template <class Key>
  auto share(const Key& key) const {
    using Traits = detail::LoaderTraits<Loader>;
    return wrap<typename Traits::Value>(detail::get_cached(table_, Traits::encode_key(key)));
  }

  /// An optional `Cached<Value>`, with no wait. If there is none, its load begins, so that many
  /// keys can be asked for first and awaited afterwards.
  template <class Key>
  auto try_share(const Key& key) const {
    using Traits = detail::LoaderTraits<Loader>;
    using Found = std::optional<Cached<typename Traits::Value>>;
    detail::Shared<detail::CachedValue> value;
    if constexpr (Traits::is_text) {
      value = detail::find_cached(table_, key);
    } else {
      value = detail::find_cached(table_, Traits::encode_key(key));
    }
    return value ? Found(std::move(value)) : Found();
  }

  /// Ends when every worker has dropped the key, and will keep nothing of a load that had begun.
  /// Cancellation ends only the wait: they drop it all the same.
  template <class Key>
  Step<> invalidate(const Key& key) const {
    return detail::invalidate_cached(table_, detail::LoaderTraits<Loader>::encode_key(key));
  }

  /// The same for every key.
  Step<> clear() const { return detail::invalidate_cached(table_, std::nullopt); }

  static Cache inject(const Injection& injection) {
    Cache cache;
    cache.table_ = detail::find_cache(injection, detail::LoaderTraits<Loader>::type());
    return cache;
  }

 private:
  using Lookup = Step<detail::Shared<detail::CachedValue>>;

  template <class Value>
  static Step<Value> copy(Lookup lookup) {
    co_return *Cached<Value>(co_await std::move(lookup));
  }
  template <class Value>
  static Step<Cached<Value>> wrap(Lookup lookup) {
    co_return Cached<Value>(co_await std::move(lookup));
  }

  CacheTable* table_ = nullptr;
};

}  // namespace gyre
