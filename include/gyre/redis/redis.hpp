// `gyre::Redis titles;` is the server of the table [redis.titles] in gyre.toml.
//
// Each call copies its arguments at once. A turn's commands leave in one send. A command is never
// sent again unless the server has said that it did not run. A cancelled caller returns at once,
// and its late reply is dropped; a write that had been sent then throws `outcome_unknown`, as it
// does if its connection is lost.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <gyre/app/handle.hpp>
#include <gyre/core/time.hpp>
#include <gyre/redis/command.hpp>
#include <gyre/redis/subscription.hpp>
#include <gyre/redis/value.hpp>

namespace gyre {

class Redis;

namespace redis {

class Engine;
struct Watched;

using Fields = std::map<std::string, std::string>;

/// Of a stream: its id, and its fields.
template <class T = Fields>
using Entry = std::pair<std::string, T>;

/// Of a sorted set: a member, and its score.
template <class T = std::string>
using Scored = std::pair<T, double>;

struct SetOptions {
  enum class If { always, absent, present };

  Duration ttl = forever;
  If only_if = If::always;
};

namespace detail {

struct Target {
  Engine* engine = nullptr;
  gyre::detail::Shared<Watched> watched = {};
};

/// Where a reply goes. With no type, it is dropped.
struct Into {
  const reflect::Type* type = nullptr;
  void* value = nullptr;
};

Step<> run(const Target& target, const Command& command, Into into);
Step<> run(const Target& target, std::vector<Command>& transaction, Into into);
Step<> run(const Target& target, const std::pair<Script, Command>& script, Into into);
Step<> watch(const Target& target, std::vector<std::string> keys,
             std::function<Step<>(Redis)> work);
Step<Subscription> subscribe(Engine* engine, std::vector<std::string> names, bool are_patterns);

Command set_options(Command command, const SetOptions& options);
/// The arguments of XREAD and XREADGROUP that follow the name and the group.
Command read_options(Command command, std::size_t count, Duration wait);
/// As a blocking command takes it, for which 0 is for ever.
double to_seconds(Duration wait);

template <class T, class Work>
Step<T> run_for(Target target, Work work) {
  if constexpr (std::is_void_v<T>) {
    co_await run(target, work, {});
  } else {
    T result{};
    co_await run(target, work, {&reflect::type_of<T>(), &result});
    co_return result;
  }
}

}  // namespace detail
}  // namespace redis

/// A `T` is read as arguments are written. A list or a tuple takes an array, a map or a struct
/// takes a hash, an optional takes nil, and `redis::Value` takes anything.
class Redis {
 public:
  using IsHandle = void;
  using Key = std::string_view;
  using Count = Step<std::int64_t>;

  Redis() = default;
  explicit Redis(redis::detail::Target target) : target_(std::move(target)) {}

  /// Any command but those that change a connection's state. One that blocks gets a connection of
  /// its own.
  template <class T = redis::Value, class... Arguments>
  Step<T> call(std::string_view name, const Arguments&... arguments) const {
    return call<T>(redis::Command(name, arguments...));
  }
  template <class T = redis::Value>
  Step<T> call(redis::Command command) const {
    return redis::detail::run_for<T>(target_, std::move(command));
  }

  /// Runs the commands between MULTI and EXEC. `T` is a tuple or a vector of their replies.
  template <class T = void>
  Step<T> transaction(std::vector<redis::Command> commands) const {
    return redis::detail::run_for<T>(target_, std::move(commands));
  }

  /// Awaits `work(Redis)` with the keys watched, and again if its transaction finds that one has
  /// changed. After 20 tries it throws `conflict`.
  Step<> watch(std::vector<std::string> keys, std::function<Step<>(Redis)> work) const {
    return redis::detail::watch(target_, std::move(keys), std::move(work));
  }

  template <class T = redis::Value, class... Arguments>
  Step<T> eval(const redis::Script& script, const std::vector<std::string>& keys,
               const Arguments&... arguments) const {
    return redis::detail::run_for<T>(
        target_, std::pair(script, redis::Command("EVALSHA", script.hash(), keys.size(),
                                                  redis::each(keys), arguments...)));
  }

  // Keys and strings.

  template <class T = std::string>
  Step<std::optional<T>> get(Key key) const {
    return call<std::optional<T>>("GET", key);
  }
  /// False if `only_if` kept it from being set.
  Step<bool> set(Key key, const auto& value, const redis::SetOptions& options = {}) const {
    return call<bool>(redis::detail::set_options({"SET", key, value}, options));
  }
  template <class T = std::string>
  Step<std::vector<std::optional<T>>> mget(const std::vector<std::string>& keys) const {
    return keys.empty() ? nothing<std::vector<std::optional<T>>>()
                        : call<std::vector<std::optional<T>>>("MGET", redis::each(keys));
  }
  Count incr(Key key, std::int64_t by = 1) const { return count("INCRBY", key, by); }
  Count del(Key key, const auto&... more) const { return count("DEL", key, more...); }
  Step<bool> exists(Key key) const { return call<bool>("EXISTS", key); }
  Step<bool> expire(Key key, Duration ttl) const {
    return ttl == forever ? call<bool>("PERSIST", key) : call<bool>("PEXPIRE", key, ttl.count());
  }
  /// Nothing if there is no such key, and `forever` if it does not expire.
  Step<std::optional<Duration>> ttl(Key key) const;

  // Hashes.

  template <class T = std::string>
  Step<std::optional<T>> hget(Key key, const auto& field) const {
    return call<std::optional<T>>("HGET", key, field);
  }
  Count hset(Key key, const auto& field, const auto& value) const {
    return count("HSET", key, field, value);
  }
  /// From a map or a struct.
  Count hset(Key key, const auto& fields) const { return count("HSET", key, redis::each(fields)); }
  template <class T = redis::Fields>
  Step<T> hgetall(Key key) const {
    return call<T>("HGETALL", key);
  }
  Count hdel(Key key, const auto&... fields) const { return count("HDEL", key, fields...); }
  Count hincr(Key key, const auto& field, std::int64_t by = 1) const {
    return count("HINCRBY", key, field, by);
  }

  // Lists.

  Count lpush(Key key, const auto&... values) const { return count("LPUSH", key, values...); }
  Count rpush(Key key, const auto&... values) const { return count("RPUSH", key, values...); }
  template <class T = std::string>
  Step<std::optional<T>> lpop(Key key) const {
    return call<std::optional<T>>("LPOP", key);
  }
  template <class T = std::string>
  Step<std::optional<T>> rpop(Key key) const {
    return call<std::optional<T>>("RPOP", key);
  }
  /// Nothing if none has come within `wait`.
  template <class T = std::string>
  Step<std::optional<T>> blpop(Key key, Duration wait) const {
    return pop<T>("BLPOP", key, wait);
  }
  template <class T = std::string>
  Step<std::optional<T>> brpop(Key key, Duration wait) const {
    return pop<T>("BRPOP", key, wait);
  }
  template <class T = std::string>
  Step<std::vector<T>> lrange(Key key, std::int64_t first = 0, std::int64_t last = -1) const {
    return call<std::vector<T>>("LRANGE", key, first, last);
  }
  Step<> ltrim(Key key, std::int64_t first, std::int64_t last) const {
    return call<void>("LTRIM", key, first, last);
  }
  Count llen(Key key) const { return count("LLEN", key); }

  // Sets.

  Count sadd(Key key, const auto&... members) const { return count("SADD", key, members...); }
  Count srem(Key key, const auto&... members) const { return count("SREM", key, members...); }
  Step<bool> sismember(Key key, const auto& member) const {
    return call<bool>("SISMEMBER", key, member);
  }
  template <class T = std::string>
  Step<std::vector<T>> smembers(Key key) const {
    return call<std::vector<T>>("SMEMBERS", key);
  }
  Count scard(Key key) const { return count("SCARD", key); }

  // Sorted sets.

  Count zadd(Key key, const auto& member, double score) const {
    return count("ZADD", key, score, member);
  }
  Step<double> zincr(Key key, const auto& member, double by = 1) const {
    return call<double>("ZINCRBY", key, by, member);
  }
  Count zrem(Key key, const auto&... members) const { return count("ZREM", key, members...); }
  Step<std::optional<double>> zscore(Key key, const auto& member) const {
    return call<std::optional<double>>("ZSCORE", key, member);
  }
  Step<std::optional<std::int64_t>> zrank(Key key, const auto& member) const {
    return call<std::optional<std::int64_t>>("ZRANK", key, member);
  }
  template <class T = std::string>
  Step<std::vector<redis::Scored<T>>> zrange(Key key, std::int64_t first = 0,
                                             std::int64_t last = -1) const {
    return call<std::vector<redis::Scored<T>>>("ZRANGE", key, first, last, "WITHSCORES");
  }
  template <class T = std::string>
  Step<std::vector<redis::Scored<T>>> zrevrange(Key key, std::int64_t first = 0,
                                                std::int64_t last = -1) const {
    return call<std::vector<redis::Scored<T>>>("ZREVRANGE", key, first, last, "WITHSCORES");
  }
  template <class T = std::string>
  Step<std::vector<redis::Scored<T>>> zrange_by_score(Key key, double lowest,
                                                      double highest) const {
    return call<std::vector<redis::Scored<T>>>("ZRANGEBYSCORE", key, lowest, highest, "WITHSCORES");
  }
  Count zcard(Key key) const { return count("ZCARD", key); }

  // Streams.

  /// From a map or a struct. Gives the entry's id.
  Step<std::string> xadd(Key key, const auto& fields) const {
    return call<std::string>("XADD", key, "*", redis::each(fields));
  }
  template <class T = redis::Fields>
  Step<std::vector<redis::Entry<T>>> xrange(Key key, std::string_view first = "-",
                                            std::string_view last = "+",
                                            std::size_t most = 1000) const {
    return call<std::vector<redis::Entry<T>>>("XRANGE", key, first, last, "COUNT", most);
  }
  /// Those after an id, waiting for the first for as long as `wait`.
  template <class T = redis::Fields>
  Step<std::vector<redis::Entry<T>>> xread(Key key, std::string_view after, std::size_t most = 100,
                                           Duration wait = {}) const {
    return entries<T>(redis::detail::read_options({"XREAD"}, most, wait), key, after);
  }
  /// Makes the stream too. False if the group was there already.
  Step<bool> xgroup_create(Key key, std::string_view group, std::string_view after = "0") const;
  /// Those that no consumer of the group has been given.
  template <class T = redis::Fields>
  Step<std::vector<redis::Entry<T>>> xreadgroup(Key key, std::string_view group,
                                                std::string_view consumer, std::size_t most = 100,
                                                Duration wait = {}) const {
    return entries<T>(
        redis::detail::read_options({"XREADGROUP", "GROUP", group, consumer}, most, wait), key,
        ">");
  }
  Count xack(Key key, std::string_view group, const auto&... ids) const {
    return count("XACK", key, group, ids...);
  }
  Count xlen(Key key) const { return count("XLEN", key); }

  // Channels.

  Count publish(std::string_view channel, const auto& message) const {
    return count("PUBLISH", channel, message);
  }
  /// Ends once the server has confirmed them all, so nothing that is published later is missed.
  Step<redis::Subscription> subscribe(const auto&... channels) const {
    return redis::detail::subscribe(target_.engine, {std::string(channels)...}, false);
  }
  Step<redis::Subscription> psubscribe(const auto&... patterns) const {
    return redis::detail::subscribe(target_.engine, {std::string(patterns)...}, true);
  }

  static Redis inject(const Injection& injection);

 private:
  Count count(std::string_view name, const auto&... arguments) const {
    return call<std::int64_t>(name, arguments...);
  }

  template <class T>
  static Step<T> nothing() {
    co_return T{};
  }

  template <class T>
  Step<std::optional<T>> pop(std::string_view name, Key key, Duration wait) const {
    return second_of<std::optional<T>>(
        call<std::optional<std::pair<std::string, T>>>(name, key, redis::detail::to_seconds(wait)));
  }

  template <class T>
  Step<std::vector<redis::Entry<T>>> entries(redis::Command command, Key key,
                                             std::string_view after) const {
    using Entries = std::vector<redis::Entry<T>>;
    command.add("STREAMS").add(key).add(after);
    return second_of<Entries>(
        call<std::vector<std::pair<std::string, Entries>>>(std::move(command)));
  }

  // Of a reply that names the one key that it was asked about, if it has anything.
  template <class T, class Reply>
  static Step<T> second_of(Step<Reply> step) {
    Reply reply = co_await std::move(step);
    if constexpr (requires { reply.front(); }) {
      co_return reply.empty() ? T() : std::move(reply.front().second);
    } else {
      co_return reply ? T(std::move(reply->second)) : T();
    }
  }

  redis::detail::Target target_;
};

}  // namespace gyre
