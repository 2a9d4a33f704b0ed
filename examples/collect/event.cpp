#include "event.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <gyre/core/error.hpp>
#include <gyre/core/time.hpp>

namespace collect {

namespace {

constexpr std::array texts{&Event::id, &Event::visitor, &Event::name, &Event::page,
                           &Event::referrer};

}  // namespace

void Pack::add(const Event& event) {
  constexpr std::size_t longest_number = 21;
  // Saves growing in small steps.
  constexpr std::size_t usual_size = 1000;
  std::size_t most = longest_number;
  for (const auto member : texts) {
    most += longest_number + (event.*member).size();
  }
  const std::size_t start = text.size();
  text.reserve(usual_size);
  text.resize(start + most);
  char* cursor = text.data() + start;
  const auto put = [&](auto number) {
    cursor = std::to_chars(cursor, cursor + longest_number, number).ptr;
    *cursor++ = ':';
  };
  put(event.time);
  for (const auto member : texts) {
    put((event.*member).size());
    cursor = std::ranges::copy(event.*member, cursor).out;
  }
  text.resize(static_cast<std::size_t>(cursor - text.data()));
}

std::int64_t Pack::Reader::take_number() {
  std::int64_t number = -1;
  const char* end = std::from_chars(rest_.begin(), rest_.end(), number).ptr;
  if (number < 0 || end == rest_.end() || *end != ':') {
    throw gyre::Error(gyre::Code::invalid_argument, "a pack of events is damaged");
  }
  rest_ = {end + 1, rest_.end()};
  return number;
}

bool Pack::Reader::read(Event& event) {
  if (rest_.empty()) {
    return false;
  }
  start_ = rest_.begin();
  event.time = take_number();
  for (const auto member : texts) {
    const auto size = static_cast<std::size_t>(take_number());
    event.*member = rest_.substr(0, size);
    rest_.remove_prefix((event.*member).size());
  }
  return true;
}

std::uint64_t hash_of(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

Time time_now() {
  return std::chrono::floor<gyre::Duration>(gyre::WallClock::now().time_since_epoch()).count();
}

}  // namespace collect
