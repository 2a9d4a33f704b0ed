// A Redis command, encoded as it is built. An argument is a string or bytes as they are, any other
// scalar as its text, and anything else as JSON.
#pragma once

#include <string_view>
#include <type_traits>

#include <gyre/core/buffer.hpp>
#include <gyre/core/shared.hpp>
#include <gyre/reflect/type.hpp>

namespace gyre::redis {

template <class Container>
struct Each {
  const Container& values;
};

/// Stands for several arguments: a list's elements, or the names and values of a map or a struct.
/// A struct's empty optionals are left out.
template <class Container>
Each<Container> each(const Container& values) {
  return {values};
}

class Command {
 public:
  template <class... Arguments>
  Command(std::string_view name, const Arguments&... arguments) {
    add_text(name);
    (add(arguments), ...);
  }
  Command(const Command& other) : body_(other.body()), count_(other.count_) {}
  Command(Command&& other) noexcept = default;
  Command& operator=(Command&& other) noexcept = default;

  template <class T>
  Command& add(const T& argument) {
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      add_text(argument);
    } else if constexpr (reflect::detail::is_instance<T, Each>) {
      add_each(reflect::type_of<std::remove_cvref_t<decltype(argument.values)>>(),
               &argument.values);
    } else {
      add_value(reflect::type_of<T>(), &argument);
    }
    return *this;
  }

  /// Of its words, the name included, and their RESP.
  std::size_t count() const { return count_; }
  std::string_view body() const { return body_.view(); }

 private:
  void add_text(std::string_view text);
  void add_value(const reflect::Type& type, const void* value);
  void add_each(const reflect::Type& type, const void* values);

  Buffer body_;
  std::size_t count_ = 0;
};

/// Lua, which is sent only to a server that does not know its hash. Making one takes the hash, so
/// keep it.
class Script {
 public:
  explicit Script(std::string_view source);

  std::string_view source() const;
  std::string_view hash() const;

 private:
  struct Text;

  detail::Shared<Text> text_;
};

}  // namespace gyre::redis
