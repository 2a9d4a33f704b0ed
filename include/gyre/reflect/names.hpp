// The names of types, members and enumerators, cut out of the compiler's own spelling of a
// template argument. Each view lasts as long as the code that asked for it stays loaded.
#pragma once

#include <cstddef>
#include <string_view>

namespace gyre::reflect {
namespace detail {

// Both signatures end "... = <argument>]". The builtins evaluate in one step, where the members
// of string_view would cost the compiler a loop.
constexpr std::string_view argument_in(const char* signature, std::size_t size) {
  const char* start = __builtin_strchr(signature, '=') + 2;
  return {start, static_cast<std::size_t>(signature + size - 2 - start)};
}

template <class T>
constexpr std::string_view spell_type() {
  return argument_in(__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__));
}

template <auto Value>
constexpr std::string_view spell_value() {
  return argument_in(__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__));
}

/// What follows the last of any of `separators`.
constexpr std::string_view after_last(const char* separators, std::string_view text) {
  const char* end = text.data() + text.size();
  const char* start = end;
  for (const char* first = text.data(); start != first; --start) {
    if (__builtin_strchr(separators, start[-1]) != nullptr) {
      break;
    }
  }
  return {start, static_cast<std::size_t>(end - start)};
}

/// A keyword is spelled with a trailing underscore in C++, and without it everywhere else.
constexpr std::string_view without_escape(std::string_view name) {
  return {name.data(), name.size() - (name.size() > 1 && name.back() == '_' ? 1 : 0)};
}

template <std::size_t Capacity>
struct NameWithoutAnonymous {
  constexpr explicit NameWithoutAnonymous(std::string_view whole) {
    const char* spelling = whole.data();
    constexpr char anonymous[] = "(anonymous namespace)::";
    for (std::size_t index = 0; index < Capacity;) {
      if (__builtin_strncmp(spelling + index, anonymous, sizeof(anonymous) - 1) == 0) {
        index += sizeof(anonymous) - 1;
      } else {
        text[size++] = spelling[index++];
      }
    }
  }

  char text[Capacity]{};
  std::size_t size = 0;
};

template <class T>
inline constexpr NameWithoutAnonymous<spell_type<T>().size()> short_name{spell_type<T>()};

}  // namespace detail

/// Such as "shop::Cart". Anonymous namespaces are left out.
template <class T>
constexpr std::string_view type_name() {
  constexpr std::string_view spelling = detail::spell_type<T>();
  if constexpr (__builtin_char_memchr(spelling.data(), '(', spelling.size()) == nullptr) {
    return spelling;
  } else {
    return {detail::short_name<T>.text, detail::short_name<T>.size};
  }
}

/// "hit" for `&Page::hit`.
template <auto Member>
constexpr std::string_view member_name() {
  constexpr std::string_view name = detail::after_last(":&", detail::spell_value<Member>());
  return name;
}

}  // namespace gyre::reflect
