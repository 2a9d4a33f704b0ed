// Values to and from JSON, by field name. docs/data.md gives the form of each type.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <gyre/core/buffer.hpp>
#include <gyre/reflect/type.hpp>

namespace gyre::reflect {

/// How many arrays and objects may lie one inside another, in reading and in writing.
inline constexpr std::size_t deepest_json = 128;

/// Appends to `out`. A value that JSON cannot hold, such as NaN, invalid UTF-8 or a Secret, throws
/// `Code::internal` with the path of its field, and leaves `out` as it was.
void write_json(const Type& type, const void* value, Buffer& out);

/// Fills a value that was made with `T{}`. Bad input throws `Code::invalid_argument` with the path
/// of its field, and may leave the value partly filled.
void read_json(const Type& type, void* value, std::string_view json);

/// Appends any bytes as a quoted string that is safe to show: invalid UTF-8 becomes U+FFFD, and
/// whatever could end a line or drive a terminal is escaped.
void write_json_text(std::string_view text, Buffer& out);

}  // namespace gyre::reflect

namespace gyre {

template <class T>
std::string to_json(const T& value) {
  Buffer out;
  reflect::write_json(reflect::type_of<T>(), &value, out);
  return std::string(out.view());
}

template <class T>
T from_json(std::string_view json) {
  T value{};
  reflect::read_json(reflect::type_of<T>(), &value, json);
  return value;
}

}  // namespace gyre
