// What a client's request asks for: a path and query below the client's URL, or a whole URL.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include <gyre/reflect/type.hpp>

namespace gyre::http {

class Target {
 public:
  /// Sent as it is, so it must have its percent escapes already.
  Target(std::string text = "") : text_(std::move(text)) {}
  Target(const char* text) : text_(text) {}

  /// Puts each value in place of a "{}", escaped so that it stays one segment or one parameter.
  /// In the path, one that is empty, "." or ".." throws `invalid_argument`.
  template <class First, class... Others>
  Target(const char* pattern, const First& first, const Others&... others)
      : text_(fill(pattern, {spell(first), spell(others)...})) {}

  const std::string& text() const { return text_; }

 private:
  template <class T>
  static std::string spell(const T& value) {
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      return std::string(std::string_view(value));
    } else {
      return spell(reflect::type_of<T>(), &value);
    }
  }
  static std::string spell(const reflect::Type& type, const void* value);
  static std::string fill(std::string_view pattern, std::initializer_list<std::string> values);

  std::string text_;
};

}  // namespace gyre::http
