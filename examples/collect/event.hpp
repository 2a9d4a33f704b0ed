// An event, and the text in which many of them travel and are stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace collect {

/// Milliseconds since 1970.
using Time = std::int64_t;

inline constexpr std::size_t longest_name = 256;
inline constexpr std::size_t longest_url = 2048;

/// Its texts are views of whatever it was read from.
struct Event {
  std::string_view id;
  Time time = 0;
  std::string_view visitor;
  /// Empty for the view of a page.
  std::string_view name;
  std::string_view page;
  std::string_view referrer;

  bool is_view() const { return name.empty(); }
};

/// Events in a row. Each is its time and a colon, then its id, visitor, name, page and referrer,
/// each behind its length in bytes and a colon. JSON carries that as one string, at a fifth of the
/// cost of an object for each event.
struct Pack {
  class Reader {
   public:
    explicit Reader(const Pack& pack) : rest_(pack.text) {}

    /// False at the end.
    bool read(Event& event);
    /// The text of that event, which can be appended to another Pack.
    std::string_view packed() const { return {start_, rest_.begin()}; }

   private:
    std::int64_t take_number();

    std::string_view rest_;
    const char* start_ = nullptr;
  };

  void add(const Event& event);

  std::string text;
};

/// What is stored depends on it, so it never changes.
std::uint64_t hash_of(std::string_view text, std::uint64_t seed = 0);
Time time_now();

}  // namespace collect
