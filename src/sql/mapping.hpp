// Between users' values and cells.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <gyre/sql/query.hpp>

#include "sql/cells.hpp"

namespace gyre::sql {

/// Returns how many cells it added, which is 1 unless the argument is a list.
std::size_t add_argument(const detail::Argument& argument, Cells& cells);

/// Which column fills which part of a row.
class RowReader {
 public:
  /// Throws if they do not fit. Both outlive it.
  RowReader(const reflect::Type& row, std::span<const std::string> columns);

  void read(const Cells& cells, std::size_t& offset, void* row) const;

 private:
  void match_by_name(const reflect::Type& row);

  std::span<const std::string> columns_;
  /// By column. One that is not wanted has no type.
  std::vector<reflect::Field> fields_;
};

}  // namespace gyre::sql
