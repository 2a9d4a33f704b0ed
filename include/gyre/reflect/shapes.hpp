// Recognises each family of types by what it offers, so that no container's header is needed.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include <gyre/reflect/patch.hpp>

namespace gyre::reflect::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <class... Arguments, template <class...> class Template>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
concept Optional = is_instance<T, std::optional> || is_instance<T, Patch>;

template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <class T>
concept Span = is_instance<T, std::chrono::duration> && Number<typename T::rep> &&
               std::ratio_divide<typename T::period, std::nano>::den == 1;

template <class T>
concept Moment = is_instance<T, std::chrono::time_point> &&
                 std::is_same_v<typename T::clock, std::chrono::system_clock> &&
                 Span<typename T::duration> && std::is_integral_v<typename T::rep>;

template <class T>
concept Converted = requires(const T& value) { T(T::load(value.save())); };

template <class T>
concept Map = requires(T& map, typename T::key_type key) { map.try_emplace(key); };

template <class T>
concept Set =
    !Map<T> && requires(T& set, typename T::key_type key) { set.insert(std::move(key)).second; };

template <class T>
concept List = !is_instance<T, std::basic_string> && requires(T& list) {
  typename T::value_type;
  list.pop_back();
  list.clear();
};

template <class T>
concept Array = requires(T& array) {
  array.data();
  std::tuple_size<T>::value;
};

template <class T>
concept Container = !Converted<T> && (Map<T> || Set<T> || List<T> || Array<T>);

template <class T>
concept Tuple = is_instance<T, std::tuple> || is_instance<T, std::pair>;

template <class T>
concept Record = std::is_class_v<T> && std::is_aggregate_v<T>;

template <class T>
concept Key = std::is_same_v<T, std::string> || std::is_enum_v<T> ||
              (std::is_integral_v<T> && !std::is_same_v<T, bool>);

}  // namespace gyre::reflect::detail
