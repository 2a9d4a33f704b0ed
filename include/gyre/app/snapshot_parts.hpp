// Views of the parts of a Snapshot, which last as long as its file is open. Each is indexed by a
// row number, which `Ids` gives for an id. A row that is not there throws.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include <gyre/reflect/fields.hpp>

namespace gyre::snapshot {

using Row = std::uint32_t;

namespace detail {

[[noreturn]] void fail_row(std::size_t row, std::size_t count);

inline void check_row(std::size_t row, std::size_t count) {
  if (row >= count) [[unlikely]] {
    fail_row(row, count);
  }
}

/// Such as "{item:u32,score:f32}". A file is refused if it was written with another.
template <class T>
std::string layout_of() {
  if constexpr (std::is_same_v<T, char>) {
    return "char";
  } else if constexpr (std::is_enum_v<T>) {
    return layout_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
    const char* kind = std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u";
    return kind + std::to_string(8 * sizeof(T));
  } else if constexpr (requires { std::tuple_size<T>::value, typename T::value_type{}; }) {
    return layout_of<typename T::value_type>() + "x" + std::to_string(std::tuple_size_v<T>);
  } else {
    static_assert(std::is_aggregate_v<T> && std::is_trivially_copyable_v<T>,
                  "Put only numbers, enums, std::array and plain structs of those in a Snapshot: "
                  "no bool, pointer or string.");
    std::string fields;
    const T sample{};
    reflect::for_each_field(sample, [&]<class Field>(std::string_view name, const Field&) {
      fields.append(fields.empty() ? "" : ",").append(name).append(":" + layout_of<Field>());
    });
    return "{" + fields + "}";
  }
}

}  // namespace detail

/// One value for each row.
template <class T>
class Table {
 public:
  Table() = default;
  explicit Table(std::span<const T> values) : values_(values) {}

  std::size_t size() const { return values_.size(); }
  const T& operator[](std::size_t row) const {
    detail::check_row(row, size());
    return values_[row];
  }
  std::span<const T> values() const { return values_; }

 private:
  std::span<const T> values_;
};

/// The same number of values for each row. The first row starts on a 64-byte boundary.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(const T* values, std::size_t rows, std::size_t columns)
      : values_(values), rows_(rows), columns_(columns) {}

  std::size_t size() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::span<const T> operator[](std::size_t row) const {
    detail::check_row(row, rows_);
    return {values_ + (row * columns_), columns_};
  }
  std::span<const T> values() const { return {values_, rows_ * columns_}; }

 private:
  const T* values_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

/// Any number of values for each row.
template <class T>
class Lists {
 public:
  Lists() = default;
  Lists(Table<std::uint64_t> ends, Table<T> values) : ends_(ends), values_(values) {}

  std::size_t size() const { return ends_.size(); }
  std::span<const T> operator[](std::size_t row) const {
    const std::uint64_t end = ends_[row];
    const std::uint64_t start = row == 0 ? 0 : ends_[row - 1];
    detail::check_row(end, values_.size() + 1);
    detail::check_row(start, end + 1);
    return values_.values().subspan(start, end - start);
  }
  std::span<const T> values() const { return values_.values(); }

 private:
  Table<std::uint64_t> ends_;
  Table<T> values_;
};

/// A text for each row.
class Texts {
 public:
  Texts() = default;
  explicit Texts(Lists<char> lists) : lists_(lists) {}

  std::size_t size() const { return lists_.size(); }
  std::string_view operator[](std::size_t row) const { return std::string_view(lists_[row]); }

 private:
  Lists<char> lists_;
};

/// Texts that are all different, and the row of each.
class Ids : public Texts {
 public:
  Ids() = default;
  Ids(Texts texts, Table<Row> slots) : Texts(texts), slots_(slots) {}

  std::optional<Row> find(std::string_view id) const;

 private:
  Table<Row> slots_;
};

}  // namespace gyre::snapshot
