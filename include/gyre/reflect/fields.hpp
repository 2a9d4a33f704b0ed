// The fields of a plain struct: how many, their names, and each in turn. A struct may have up to
// 100, and no base class, reference, bit-field or C array.
#pragma once

#include <boost/pfr/detail/core17_generated.hpp>

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gyre/reflect/names.hpp>

namespace gyre::reflect {

/// A field of such a type refers to something of the worker's. It is injected, and is not data.
template <class T>
concept Handle = requires { typename T::IsHandle; };

namespace detail {

// The qualifiers let a field's own converting constructor win, where the two would be ambiguous.
template <std::size_t>
struct AnyValue {
  template <class T>
  operator T() const&& {
    __builtin_unreachable();
  }
  template <class T>
  operator T&() const& {
    __builtin_unreachable();
  }
};

template <class Derived>
struct AnyBase {
  template <class T>
    requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
  operator T() const;
};

// PFR's own count starts from eight initialisers per byte, which takes seconds for a large array.
template <class T, std::size_t... Index>
consteval std::size_t count_fields() {
  constexpr std::size_t count = sizeof...(Index);
  if constexpr (requires { T{AnyValue<Index>{}..., AnyValue<count>{}}; }) {
    return count_fields<T, Index..., count>();
  } else {
    static_assert(count > 0 || std::is_empty_v<T>,
                  "Give each field of this struct a default constructor, and hold no reference.");
    return count;
  }
}

template <class T>
inline constexpr std::size_t field_count = count_fields<std::remove_const_t<T>>();

template <class T>
constexpr auto tie_fields(T& object) {
  static_assert(
      !requires { T{AnyBase<std::remove_const_t<T>>{}}; },
      "Make this struct's base class a field: a plain struct has no base.");
  return boost::pfr::detail::tie_as_tuple(object, boost::pfr::detail::size_t_<field_count<T>>{});
}

template <std::size_t Index, class T>
constexpr auto& field_at(T& object) {
  return boost::pfr::detail::sequence_tuple::get<Index>(tie_fields(object));
}

/// A T that is never constructed, whose fields have addresses at compile time all the same.
template <class T>
union Outline {
  constexpr Outline() : nothing() {}
  constexpr ~Outline() {}

  char nothing;
  char bytes[sizeof(T)];
  T object;
};

template <class T>
inline constexpr Outline<T> outline;

template <class T>
struct Address {
  const T* pointer;
};

/// The address of a reference is that of its target, which an Outline does not have.
template <class T>
concept HasNoReference = requires { spell_values<Address{&field_at<0>(outline<T>.object)}>(); };

template <class T, std::size_t Index>
consteval std::string_view field_name() {
  static_assert(HasNoReference<T>, "Replace the reference in this struct with a value.");
  // Spelled much as "Address<int>{&outline.object.name}".
  return without_escape(
      last_word(spell_values<Address{&field_at<Index>(outline<T>.object)}>().end()));
}

}  // namespace detail

/// Calls `visit(name, field)` for every field in order, whatever its type, handles included.
template <class T, class F>
void for_each_field(T& object, F&& visit) {
  static_assert(std::is_aggregate_v<T>,
                "Make this a plain struct: public fields, no constructor and nothing virtual.");
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (static_cast<void>(visit(detail::field_name<std::remove_const_t<T>, Index>(),
                             detail::field_at<Index>(object))),
     ...);
  }(std::make_index_sequence<detail::field_count<T>>{});
}

}  // namespace gyre::reflect
