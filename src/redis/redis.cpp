// The compiled side of the handle.

#include <gyre/redis/client.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "redis/command_traits.hpp"
#include "redis/engine.hpp"

namespace gyre::redis {
namespace {

Engine& engine_of(const detail::Target& target) {
  return gyre::detail::injected(target.engine, "Redis");
}

Step<> dispatch(const detail::Target& target, std::span<const Command> commands,
                detail::Into into) {
  return target.watched ? engine_of(target).run_watched(*target.watched, commands, into)
                        : engine_of(target).run(commands, into);
}

Step<std::optional<Duration>> to_ttl(Redis::Count asking) {
  const std::int64_t left = co_await std::move(asking);
  co_return left == -2 ? std::nullopt : std::optional(left == -1 ? forever : Duration(left));
}

Step<bool> unless_there(Step<> creating) {
  try {
    co_await std::move(creating);
    co_return true;
  } catch (const Error& error) {
    if (error.prefix() != "BUSYGROUP") {
      throw;
    }
  }
  co_return false;
}

}  // namespace

Step<> detail::run(const Target& target, const Command& command, Into into) {
  check_stateless(command);
  return dispatch(target, {&command, 1}, into);
}

Step<> detail::run(const Target& target, std::vector<Command>& transaction, Into into) {
  std::ranges::for_each(transaction, check_stateless);
  transaction.emplace(transaction.begin(), "MULTI");
  transaction.emplace_back("EXEC");
  return dispatch(target, transaction, into);
}

Step<> detail::run(const Target& target, const std::pair<Script, Command>& script, Into into) {
  const auto& [text, by_hash] = script;
  try {
    co_await dispatch(target, {&by_hash, 1}, into);
    co_return;
  } catch (const Error& error) {
    if (error.prefix() != "NOSCRIPT") {
      throw;
    }
  }
  Command whole("EVAL", text.source());
  Reader words(by_hash.body());
  words.skip();
  words.skip();
  while (!words.is_at_end()) {
    whole.add(words.next().text);
  }
  co_await dispatch(target, {&whole, 1}, into);
}

Step<> detail::watch(const Target& target, std::vector<std::string> keys,
                     std::function<Step<>(Redis)> work) {
  return engine_of(target).watch(std::move(keys), std::move(work));
}

Step<Subscription> detail::subscribe(Engine* engine, std::vector<std::string> names,
                                     bool are_patterns) {
  return engine_of({engine}).subscriber().subscribe(std::move(names), are_patterns);
}

Client::Client(Loop& loop, const Options& options) : Client(new Engine(loop, options)) {}

Client::Client(Engine* engine) : Redis({engine}), engine_(engine) {}

}  // namespace gyre::redis

namespace gyre {

Step<std::optional<Duration>> Redis::ttl(Key key) const {
  return redis::to_ttl(count("PTTL", key));
}

Step<bool> Redis::xgroup_create(Key key, std::string_view group, std::string_view after) const {
  return redis::unless_there(call<void>("XGROUP", "CREATE", key, group, after, "MKSTREAM"));
}

Redis Redis::inject(const Injection& injection) {
  Loop& loop = injection.version.runtime().loop();
  return Redis({&injection.version.resource<redis::Engine, redis::Options>(
      "redis", injection.name, [&](redis::Options options) {
        return std::make_shared<redis::Engine>(loop, std::move(options));
      })});
}

}  // namespace gyre
