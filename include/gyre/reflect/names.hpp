// The names of types, members and enumerators, cut out of the compiler's own spelling of a
// template argument. Each view lasts as long as the code that asked for it stays loaded.
#pragma once

#include <cstddef>
#include <string_view>

namespace gyre::reflect {
namespace detail {

// Each signature ends "... = <argument>]". Pointers are used throughout, since each member of
// string_view costs the compiler a call, and GCC 16 evaluates the builtins wrongly at an offset.
constexpr std::string_view argument_in(const char* signature, std::size_t size) {
  const char* start = signature;
  while (*start++ != '=') {
  }
  return {start + 1, signature + size - 2};
}

template <class T>
constexpr auto spell_type() {
  return argument_in(__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__));
}

template <auto... Values>
constexpr auto spell_values() {
  return argument_in(__PRETTY_FUNCTION__, sizeof(__PRETTY_FUNCTION__));
}

constexpr bool is_in_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

/// The last identifier or number before `end`. Some sign comes before it.
constexpr std::string_view last_word(const char* end) {
  while (!is_in_word(end[-1])) {
    --end;
  }
  const char* start = end;
  while (is_in_word(start[-1])) {
    --start;
  }
  return {start, end};
}

/// A keyword is spelled with a trailing underscore in C++, and without it everywhere else.
constexpr std::string_view without_escape(std::string_view name) {
  return {name.data(), name.size() - (name.size() > 1 && name.back() == '_' ? 1 : 0)};
}

// Names are stored, so they have one spelling whatever the compiler's.
inline constexpr const char* respellings[][2] = {{"{anonymous}::", ""},
                                                 {"(anonymous namespace)::", ""},
                                                 {"__cxx11::", ""},
                                                 {"long long unsigned int", "unsigned long long"},
                                                 {"long long int", "long long"},
                                                 {"long unsigned int", "unsigned long"},
                                                 {"long int", "long"},
                                                 {"short unsigned int", "unsigned short"},
                                                 {"short int", "short"},
                                                 {" >", ">"}};

template <std::size_t Capacity>
struct Name {
  constexpr explicit Name(std::string_view spelling) {
    for (const char *next = spelling.data(), *end = next + Capacity; next < end;) {
      if (const char* rest = respell(next)) {
        next = rest;
      } else if (*next == ':' && ends_function()) {
        leave_out_function();
        next += 2;
      } else {
        do {
          text[size++] = *next++;
        } while (is_in_word(next[-1]) && is_in_word(*next));
      }
    }
  }

  /// As "f(int)", "f() const" and "<lambda()>" do.
  constexpr bool ends_function() const {
    if (size == 0 || (text[size - 1] != ')' && text[size - 1] != '>' && text[size - 1] != 't')) {
      return false;
    }
    const std::string_view so_far(text, size);
    return so_far.ends_with(')') || so_far.ends_with(") const") || so_far.ends_with(")>");
  }

  constexpr void leave_out_function() {
    size -= text[size - 1] == 't' ? sizeof("const") : 0;
    for (int depth = 0; size > 0; --size) {
      const char letter = text[size - 1];
      depth += letter == ')' || letter == '>' ? 1 : 0;
      depth -= letter == '(' || letter == '<' ? 1 : 0;
      if (depth < 0 || (depth == 0 && letter == ' ')) {
        break;
      }
    }
  }

  /// Null unless `from` starts with one of the respellings.
  constexpr const char* respell(const char* from) {
    for (const auto& [old, replacement] : respellings) {
      std::size_t same = 0;
      while (old[same] != '\0' && old[same] == from[same]) {
        ++same;
      }
      if (old[same] == '\0') {
        for (const char* letter = replacement; *letter != '\0'; ++letter) {
          text[size++] = *letter;
        }
        return from + same;
      }
    }
    return nullptr;
  }

  char text[Capacity]{};
  std::size_t size = 0;
};

template <class T>
inline constexpr Name<spell_type<T>().size()> name_of{spell_type<T>()};

}  // namespace detail

/// Such as "shop::Cart". Anonymous namespaces and enclosing functions are left out.
template <class T>
constexpr std::string_view type_name() {
  return {detail::name_of<T>.text, detail::name_of<T>.size};
}

/// "hit" for `&Page::hit`.
template <auto Member>
constexpr std::string_view member_name() {
  constexpr std::string_view name = detail::last_word(detail::spell_values<Member>().end());
  return name;
}

}  // namespace gyre::reflect
