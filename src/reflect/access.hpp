// Reaches into a value that is known only by its descriptor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include <gyre/reflect/bytes.hpp>
#include <gyre/reflect/descriptor.hpp>
#include <gyre/reflect/secret.hpp>
#include <gyre/reflect/units.hpp>

namespace gyre::reflect {

/// Holds any integer of 64 bits, and any duration in nanoseconds.
using Wide = __int128_t;

// Copying the bytes is what lets one function serve long, long long and every enum of that size.
template <class T>
T load_as(const void* value) {
  T result;
  std::memcpy(&result, value, sizeof(T));
  return result;
}

template <class T>
void store_as(void* value, T number) {
  std::memcpy(value, &number, sizeof(T));
}

inline Wide highest_integer(const Type& type) {
  return (Wide{1} << (type.size * 8 - (type.kind == Kind::signed_integer ? 1 : 0))) - 1;
}

inline Wide lowest_integer(const Type& type) {
  return type.kind == Kind::signed_integer ? -highest_integer(type) - 1 : 0;
}

inline Wide load_integer(const Type& type, const void* value) {
  const bool is_signed = type.kind == Kind::signed_integer;
  switch (type.size) {
    case 1:
      return is_signed ? Wide{load_as<std::int8_t>(value)} : load_as<std::uint8_t>(value);
    case 2:
      return is_signed ? Wide{load_as<std::int16_t>(value)} : load_as<std::uint16_t>(value);
    case 4:
      return is_signed ? Wide{load_as<std::int32_t>(value)} : load_as<std::uint32_t>(value);
    default:
      return is_signed ? Wide{load_as<std::int64_t>(value)} : load_as<std::uint64_t>(value);
  }
}

/// Gives false if the number is beyond the type's range.
[[nodiscard]] inline bool store_integer(const Type& type, void* value, Wide number) {
  switch (type.size) {
    case 1:
      store_as(value, static_cast<std::uint8_t>(number));
      break;
    case 2:
      store_as(value, static_cast<std::uint16_t>(number));
      break;
    case 4:
      store_as(value, static_cast<std::uint32_t>(number));
      break;
    default:
      store_as(value, static_cast<std::uint64_t>(number));
  }
  return load_integer(type, value) == number;
}

inline double load_floating(const Type& type, const void* value) {
  return type.size == sizeof(float) ? load_as<float>(value) : load_as<double>(value);
}

inline void store_floating(const Type& type, void* value, double number) {
  if (type.size == sizeof(float)) {
    store_as(value, static_cast<float>(number));
  } else {
    store_as(value, number);
  }
}

inline bool is_string(const Type& type) {
  return type.kind == Kind::string || type.kind == Kind::path || type.kind == Kind::secret ||
         type.kind == Kind::bytes;
}

inline const std::string& load_string(const Type& type, const void* value) {
  switch (type.kind) {
    case Kind::path:
      return static_cast<const Path*>(value)->text;
    case Kind::secret:
      return static_cast<const Secret*>(value)->reveal();
    case Kind::bytes:
      return static_cast<const Bytes*>(value)->data;
    default:
      return *static_cast<const std::string*>(value);
  }
}

inline void store_string(const Type& type, void* value, std::string_view text) {
  const_cast<std::string&>(load_string(type, value)).assign(text);
}

/// Calls `visit(key, element)` for what a container or an optional holds.
template <class F>
void for_each_element(const Type& type, const void* container, const F& visit) {
  if (type.each != nullptr) {
    type.each(container, visit);
    return;
  }
  const Extent extent = type.extent(container);
  for (std::size_t index = 0; index < extent.count; ++index) {
    visit(nullptr, static_cast<const char*>(extent.data) + index * type.element->size);
  }
}

}  // namespace gyre::reflect
