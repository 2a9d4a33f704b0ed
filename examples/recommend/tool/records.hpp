// Reads a table as people export one: CSV with any usual separator, JSON Lines, or a folder of
// such parts as Spark writes. Every error names its file and line.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace recommend {

struct Column {
  /// In lower case, without spaces or punctuation. The first is the one that messages use.
  std::vector<std::string_view> names;
  bool is_required = false;
  /// Whether several headings may be for it, of which the first is taken.
  bool may_repeat = false;
};

struct Record {
  /// Of one of the columns that were asked for. Empty if it is absent.
  std::string_view operator[](std::size_t column) const;
  /// Throws if it is empty. "7.0" is "7", as pandas writes a column with gaps.
  std::string id(std::size_t column) const;
  /// Throws unless it is a finite number.
  double number(std::string_view text) const;
  [[noreturn]] void fail(const std::string& problem) const;

  std::string_view file;
  std::size_t line = 0;
  std::span<const Column> columns;
  std::vector<std::string> fields;
  /// Only a separated file with a header has them.
  std::vector<std::string> headings;
  /// For each column, which field it is.
  std::vector<std::optional<std::size_t>> places;
  bool has_header = false;
  bool has_decimal_comma = false;
};

struct Layout {
  std::vector<Column> columns;
  /// Whether this first record is data, with the columns in order, and so there is no header.
  std::function<bool(const std::vector<std::string>& fields)> is_data;
};

void read_records(const std::string& path, const Layout& layout,
                  const std::function<void(const Record&)>& take);

std::optional<double> parse_number(std::string_view text);
std::string_view trimmed(std::string_view text);

}  // namespace recommend
