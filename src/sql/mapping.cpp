#include "sql/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <gyre/core/error.hpp>

#include "reflect/plain.hpp"
#include "reflect/required.hpp"
#include "reflect/timestamp.hpp"
#include "reflect/wording.hpp"

namespace gyre::sql {
namespace {

using reflect::Kind;

// The servers keep microseconds, and would round what is finer.
void add_time(const reflect::Type& type, const void* value, Cells& cells) {
  const reflect::Wide time =
      reflect::load_integer(*type.element, value) * type.nanoseconds_per_tick;
  std::optional<std::string> text =
      reflect::format_timestamp(reflect::divide_down(time, 1000) * 1000);
  if (!text) {
    throw gyre::Error(Code::invalid_argument, "a time is outside the years 0 to 9999");
  }
  text->pop_back();
  std::ranges::replace(*text, 'T', ' ');
  cells.add(Cell::Kind::time, *text);
}

void add_present(const reflect::Type& type, const void* value, Cells& cells) {
  if (type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer) {
    const reflect::Wide number = reflect::load_integer(type, value);
    if (number > INT64_MAX) {
      cells.add(Cell::Kind::decimal, fmt::to_string(number));
    } else {
      cells.add(static_cast<std::int64_t>(number));
    }
  } else if (type.kind == Kind::boolean) {
    cells.add(std::int64_t{*static_cast<const bool*>(value)});
  } else if (type.kind == Kind::floating) {
    if (!std::isfinite(reflect::load_floating(type, value))) {
      throw gyre::Error(Code::internal, "an argument of a statement is NaN or infinite");
    }
    cells.add(reflect::load_floating(type, value));
  } else if (type.kind == Kind::time_point) {
    add_time(type, value, cells);
  } else if (reflect::is_string(type)) {
    cells.add(type.kind == Kind::bytes ? Cell::Kind::bytes : Cell::Kind::text,
              reflect::load_string(type, value));
  } else {
    Buffer text;
    reflect::write_plain(type, value, text);
    cells.add(Cell::Kind::text, text.view());
  }
}

void add_value(const reflect::Type& type, const void* value, Cells& cells) {
  const auto add = [&](const reflect::Type& own, const void* held) {
    add_present(own, held, cells);
  };
  if (!reflect::unwrap(type, value, add)) {
    cells.add_null();
  }
}

// A message about a row may be logged, so it does not quote the data.
reflect::Input input_of(const Cell& cell) {
  using reflect::Form;
  switch (cell.kind) {
    case Cell::Kind::null:
      return {};
    case Cell::Kind::integer:
      return {.form = Form::integer, .is_confidential = true, .integer = cell.integer};
    case Cell::Kind::real:
      return {.form = Form::floating, .is_confidential = true, .floating = cell.real};
    default:
      return {.form = Form::string, .is_untyped = true, .is_confidential = true, .text = cell.text};
  }
}

}  // namespace

std::size_t add_argument(const detail::Argument& argument, Cells& cells) {
  std::size_t count = 0;
  if (argument.is_list) {
    reflect::for_each_element(*argument.type, argument.value,
                              [&](const void*, const void* element) {
                                add_value(*argument.type->element, element, cells);
                                ++count;
                              });
    return count;
  }
  if (argument.type != nullptr) {
    add_value(*argument.type, argument.value, cells);
  } else if (argument.text) {
    cells.add(Cell::Kind::text, *argument.text);
  } else {
    cells.add_null();
  }
  return 1;
}

RowReader::RowReader(const reflect::Type& row, std::span<const std::string> columns)
    : columns_(columns) {
  if (row.kind == Kind::record) {
    match_by_name(row);
  } else if (row.kind == Kind::tuple) {
    fields_.assign(row.fields().begin(), row.fields().end());
  } else {
    fields_.push_back({.type = &row});
  }
  if (fields_.size() != columns.size()) {
    throw gyre::Error(Code::internal, fmt::format("a result has {} columns, and {} takes {}",
                                                  columns.size(), row.name, fields_.size()));
  }
}

void RowReader::match_by_name(const reflect::Type& row) {
  fields_.resize(columns_.size());
  const reflect::Field* unfilled = nullptr;
  reflect::FieldSet given = 0;
  for (std::size_t index = 0; index < row.field_count; ++index) {
    const reflect::Field& field = row.fields()[index];
    int matches = 0;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (reflect::equal_ignoring_case(columns_[column], field.name)) {
        fields_[column] = field;
        ++matches;
      }
    }
    if (matches > 1) {
      throw gyre::Error(
          Code::internal,
          fmt::format("a result has two columns called {}; rename one with AS", field.name));
    }
    given |= matches > 0 ? reflect::field_bit(index) : 0;
    unfilled = matches == 0 && unfilled == nullptr ? &field : unfilled;
  }
  // A field and a column that are both left over are likely one name, spelled in two ways.
  const bool has_spare = std::ranges::count(fields_, nullptr, &reflect::Field::type) > 0;
  if (const reflect::Field* missing = has_spare ? unfilled : reflect::find_missing(row, given)) {
    throw gyre::Error(Code::internal,
                      fmt::format("a result has no column for {}::{}; it has {}", row.name,
                                  missing->name, fmt::join(columns_, ", ")));
  }
}

void RowReader::read(const Cells& cells, std::size_t& offset, void* row) const {
  reflect::Problem problem;
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    const Cell cell = cells.read(offset);
    const reflect::Field& field = fields_[column];
    if (field.type == nullptr || problem) {
      continue;
    }
    if (const reflect::Problem own =
            reflect::read_plain(*field.type, field.in(row), input_of(cell))) {
      problem = fmt::format("the column {}: {}", columns_[column], *own);
    }
  }
  if (problem) {
    throw gyre::Error(Code::internal, *problem);
  }
}

}  // namespace gyre::sql
