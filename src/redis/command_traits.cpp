#include "redis/command_traits.hpp"

#include <boost/crc.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "redis/resp.hpp"
#include "reflect/wording.hpp"

namespace gyre::redis {
namespace {

using reflect::equal_ignoring_case;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view each) {
    return each.size() == name.size() && equal_ignoring_case(name, each);
  });
}

// Empty past the last.
std::string_view word_at(const Command& command, std::size_t index) {
  Reader reader(command.body());
  for (; index > 0 && !reader.is_at_end(); --index) {
    reader.next();
  }
  return reader.next().text;
}

// The index of the word after an option of XREAD or XREADGROUP, or 0.
std::size_t after_option(const Command& command, std::string_view option) {
  for (std::size_t index = 1; index < command.count(); ++index) {
    const std::string_view word = word_at(command, index);
    if (equal_ignoring_case(word, option)) {
      return index + 1;
    }
    if (equal_ignoring_case(word, "streams")) {
      break;
    }
    index += equal_ignoring_case(word, "group") ? 2 : 0;
  }
  return 0;
}

Duration to_wait(std::string_view word, double unit_in_milliseconds) {
  constexpr double longest = 1e12;
  double number = 0;
  std::from_chars(word.begin(), word.end(), number);
  number *= unit_in_milliseconds;
  return number > 0 && number < longest ? Duration(static_cast<Duration::rep>(number)) : forever;
}

}  // namespace

std::string_view name_of(const Command& command) {
  return word_at(command, 0);
}

void check_stateless(const Command& command) {
  const std::string_view name = name_of(command);
  if (is_among(name, {"select",       "auth",        "hello",      "reset",        "quit",
                      "multi",        "exec",        "discard",    "watch",        "unwatch",
                      "subscribe",    "unsubscribe", "psubscribe", "punsubscribe", "ssubscribe",
                      "sunsubscribe", "monitor",     "sync",       "psync",        "replconf",
                      "asking",       "readonly",    "wait",       "waitaof"}) ||
      (is_among(name, {"client"}) && is_among(word_at(command, 1), {"reply", "tracking"}))) {
    throw gyre::Error(
        Code::internal,
        fmt::format("{} would change or hold up a connection that others share; use the url, "
                    "transaction, watch or subscribe",
                    name));
  }
}

std::optional<Duration> blocking_time(const Command& command) {
  const std::string_view name = name_of(command);
  if (is_among(name, {"blpop", "brpop", "blmove", "brpoplpush", "bzpopmin", "bzpopmax"})) {
    return to_wait(word_at(command, command.count() - 1), 1000);
  }
  if (is_among(name, {"blmpop", "bzmpop"})) {
    return to_wait(word_at(command, 1), 1000);
  }
  const std::size_t index =
      is_among(name, {"xread", "xreadgroup"}) ? after_option(command, "block") : 0;
  return index > 0 ? std::optional(to_wait(word_at(command, index), 1)) : std::nullopt;
}

bool lists_values(const Command& command) {
  return is_among(name_of(command), {"lrange", "lpop", "rpop", "smembers", "spop", "srandmember",
                                     "sinter", "sunion", "sdiff", "hvals", "mget", "hmget"});
}

bool needs_every_node(const Command& command) {
  return is_among(name_of(command), {"scan", "keys", "dbsize", "flushall", "flushdb"});
}

bool is_read(const Command& command) {
  return is_among(
      name_of(command),
      {"get",    "mget",  "getrange",  "strlen",    "exists",        "ttl",      "pttl",
       "type",   "scan",  "ping",      "hget",      "hmget",         "hgetall",  "hexists",
       "hkeys",  "hvals", "hlen",      "hscan",     "lrange",        "llen",     "lindex",
       "scard",  "sscan", "sismember", "smembers",  "zscore",        "zrank",    "zrevrank",
       "zrange", "zcard", "zcount",    "zrevrange", "zrangebyscore", "zscan",    "xrange",
       "xread",  "xlen",  "xrevrange", "pfcount",   "eval_ro",       "fcall_ro", "watch"});
}

std::optional<std::uint16_t> slot_of(const Command& command) {
  const std::string_view name = name_of(command);
  std::size_t index = 1;
  if (is_among(name, {"eval", "evalsha", "eval_ro", "evalsha_ro", "fcall", "fcall_ro", "blmpop",
                      "bzmpop"})) {
    index = 3;
  } else if (is_among(name, {"xread", "xreadgroup"})) {
    index = after_option(command, "streams");
  } else if (is_among(name, {"xgroup", "xinfo", "object", "memory", "bitop", "lmpop", "zmpop",
                             "zunion", "zinter", "zdiff"})) {
    index = 2;
  }
  return index < command.count() ? std::optional(hash_slot(word_at(command, index))) : std::nullopt;
}

std::uint16_t hash_slot(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) {
    key = key.substr(open + 1, close - open - 1);
  }
  boost::crc_xmodem_t crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % 16384;
}

}  // namespace gyre::redis
