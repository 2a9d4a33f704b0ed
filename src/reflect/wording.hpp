// How error messages show what a user wrote, and guess what they meant.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace gyre::reflect {

/// Any bytes as one line of valid UTF-8, cut short with "..." after `longest` of them.
std::string excerpt(std::string_view text, std::size_t longest = 64);

/// Any bytes as valid UTF-8, with nothing escaped, from at most `longest` of them.
std::string valid_text(std::string_view text, std::size_t longest);

/// The excerpt, in quotes.
std::string quote(std::string_view text);

bool equal_ignoring_case(std::string_view left, std::string_view right);

/// Only ASCII letters change.
std::string to_lower(std::string_view text);

/// Takes what comes before the first `separator` off the front of `rest`, and the separator too.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
  const std::size_t end = rest.find(separator);
  const std::string_view taken = rest.substr(0, end);
  rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
  return taken;
}

/// `did you mean "workers"?`, or nothing if no candidate is close.
std::string suggest(std::string_view given, std::span<const std::string> candidates);

}  // namespace gyre::reflect
