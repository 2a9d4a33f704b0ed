#include "http/selection.hpp"

#include <charconv>

#include "http/date.hpp"
#include "http/syntax.hpp"

namespace gyre::http {
namespace {

enum class Comparison { strong, weak };

bool lists_tag(std::string_view list, std::string_view tag, Comparison comparison) {
  while (!list.empty()) {
    std::string_view entry = trim(take_until(list, ','));
    if (comparison == Comparison::weak && entry.starts_with("W/")) {
      entry.remove_prefix(2);
    }
    if (entry == tag || entry == "*") {
      return true;
    }
  }
  return false;
}

// A number too large to hold is larger than any file.
std::optional<std::uint64_t> read_position(std::string_view digits) {
  std::uint64_t position = UINT64_MAX;
  const bool is_number =
      !digits.empty() &&
      std::from_chars(digits.begin(), digits.end(), position).ptr == digits.end();
  return is_number ? std::optional(position) : std::nullopt;
}

Selection select_range(std::string_view range, std::uint64_t size) {
  const Selection whole{200, 0, size};
  if (!equals_ignoring_case(take_until(range, '='), "bytes") || !range.contains('-') || size == 0) {
    return whole;
  }
  const std::string_view start = trim(take_until(range, '-'));
  const std::optional<std::uint64_t> first = read_position(start);
  const std::optional<std::uint64_t> last = read_position(range);
  if (start.empty() && last) {
    const std::uint64_t count = std::min(*last, size);
    return count > 0 ? Selection{206, size - count, count} : Selection{416};
  }
  if (!first || (last ? *last < *first : !range.empty())) {
    return whole;
  }
  if (*first >= size) {
    return {416};
  }
  return {206, *first, std::min(last.value_or(size), size - 1) - *first + 1};
}

}  // namespace

Selection select_bytes(const Representation& file, std::string_view method,
                       std::span<const HeaderView> headers) {
  const auto find = [&](std::string_view name) -> std::optional<std::string_view> {
    const auto found = std::ranges::find_if(
        headers, [&](const HeaderView& each) { return equals_ignoring_case(each.name, name); });
    return found != headers.end() ? std::optional(found->value) : std::nullopt;
  };
  const auto find_date = [&](std::string_view name) {
    const auto text = find(name);
    return text ? parse_date(*text) : std::nullopt;
  };
  const bool is_read = method == "GET" || method == "HEAD";

  const auto match = find("if-match");
  if (match ? !lists_tag(*match, file.tag, Comparison::strong)
            : find_date("if-unmodified-since").value_or(file.modified) < file.modified) {
    return {412};
  }
  const auto none_match = find("if-none-match");
  if (none_match ? lists_tag(*none_match, file.tag, Comparison::weak)
                 : is_read && find_date("if-modified-since") >= file.modified) {
    return {is_read ? 304 : 412};
  }
  const auto range = find("range");
  if (range && method == "GET" &&
      (find("if-range").value_or(file.tag) == file.tag || find_date("if-range") == file.modified)) {
    return select_range(*range, file.size);
  }
  return {200, 0, file.size};
}

}  // namespace gyre::http
