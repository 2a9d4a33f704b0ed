#include "reflect/wording.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include <gyre/reflect/json.hpp>

#include "reflect/json_string.hpp"

namespace gyre::reflect {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal =
          std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string valid_text(std::string_view text, std::size_t longest) {
  const std::string_view kept = whole_characters(text, longest);
  if (std::ranges::all_of(kept, [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(kept);
  }
  Buffer quoted;
  write_json_text(kept, quoted);
  return from_json<std::string>(quoted.view());
}

std::string excerpt(std::string_view text, std::size_t longest) {
  const std::string_view kept = whole_characters(text, longest);
  Buffer quoted;
  write_json_text(kept, quoted);
  std::string result(quoted.view().substr(1, quoted.size() - 2));
  return kept.size() < text.size() ? result + "..." : result;
}

std::string quote(std::string_view text) {
  return '"' + excerpt(text) + '"';
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

std::string suggest(std::string_view given, std::span<const std::string> candidates) {
  std::string suggestion;
  std::size_t nearest = std::max<std::size_t>(2, given.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(given, candidate);
    if (distance < nearest) {
      nearest = distance;
      suggestion = "did you mean " + quote(candidate) + "?";
    }
  }
  return suggestion;
}

}  // namespace gyre::reflect
