// What grows in a durable Session: `gyre::Log<Message> messages;`. Its entries are in the store,
// not in the Session's state, and those that a method appends are committed with that state, or not
// at all. Use it inside the Session's own methods only.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gyre/app/session_type.hpp>

namespace gyre {

/// The table [retention.<Session>.<member>] in gyre.toml overrides these.
struct Retention {
  /// Only this many of the latest are kept.
  std::optional<std::uint64_t> entries = {};
  /// An entry is dropped this long after it was appended.
  Duration age = forever;
};

template <class T>
struct LogEntry {
  /// From 1, with no gaps.
  std::uint64_t number;
  std::chrono::sys_time<Duration> time;
  T value;
};

struct LogDefinition;

namespace detail {

struct RawEntry {
  std::uint64_t number;
  std::int64_t time;
  int version;
  std::string json;
};

class AnyLog {
 public:
  using IsHandle = void;

  /// The number of the latest entry that there has been, or 0.
  std::uint64_t last() const;
  /// Drops the entries up to and including this one.
  void trim(std::uint64_t number) const;

 protected:
  void bind(const Injection& injection, const StateVersion& entry);
  std::uint64_t append_raw(const void* value) const;
  Step<std::vector<RawEntry>> read_raw(std::uint64_t bound, bool is_before,
                                       std::size_t limit) const;

  Retention retention_;

 private:
  Session* session_ = nullptr;
  const LogDefinition* definition_ = nullptr;
};

}  // namespace detail

template <class T>
class Log : public detail::AnyLog {
 public:
  using Page = std::vector<LogEntry<T>>;

  Log() = default;
  Log(const Retention& retention) { retention_ = retention; }

  /// Gives the entry's number.
  std::uint64_t append(const T& value) const { return append_raw(&value); }

  // Each gives up to `limit` entries, which may be 10,000 at most, oldest first.

  /// Those that follow that number. 0 starts from the oldest that is kept.
  Step<Page> after(std::uint64_t number, std::size_t limit) const {
    return decode(read_raw(number, false, limit));
  }
  /// Those just before that number.
  Step<Page> before(std::uint64_t number, std::size_t limit) const {
    return decode(read_raw(number, true, limit));
  }
  Step<Page> latest(std::size_t limit) const { return before(UINT64_MAX, limit); }

  Log inject(const Injection& injection) const {
    Log log = *this;
    log.bind(injection, *detail::describe_state<T>());
    return log;
  }

 private:
  static Step<Page> decode(Step<std::vector<detail::RawEntry>> reading) {
    Page page;
    for (const detail::RawEntry& raw : co_await std::move(reading)) {
      page.push_back({raw.number, std::chrono::sys_time<Duration>(Duration(raw.time)),
                      detail::restore_as<T>(raw.version, raw.json)});
    }
    co_return page;
  }
};

}  // namespace gyre
