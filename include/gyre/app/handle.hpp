// A handle is a member of a Cmd or a Session that Gyre fills in, chosen by its type and its name.
// It is cheap to copy, is not part of a Session's state, and lasts as long as its module.
//
// A handle type is default-constructible, has a member type `IsHandle`, and has
// `Handle inject(const Injection&)`, which throws to refuse the module. That is static, unless it
// reads what the member was initialised with.
#pragma once

#include <string_view>
#include <type_traits>

#include <gyre/reflect/type.hpp>

namespace gyre {

class Session;
struct SessionDefinition;
/// One load of the node's modules, with its settings.
class Version;

struct Injection {
  Version& version;
  /// The member's name.
  std::string_view name;
  /// The type of the Session that the member belongs to, if it does.
  const SessionDefinition* definition = nullptr;
  /// Null while that type is only being checked.
  Session* session = nullptr;
};

namespace detail {

[[noreturn]] void fail_uninjected(std::string_view handle);

template <class T>
T& injected(T* target, std::string_view handle) {
  if (target == nullptr) {
    fail_uninjected(handle);
  }
  return *target;
}

template <class T>
void inject_handles(T& object, Injection injection) {
  if constexpr (std::is_aggregate_v<T> && !std::is_empty_v<T>) {
    reflect::for_each_field(object, [&]<class Field>(std::string_view name, Field& field) {
      if constexpr (requires { typename Field::IsHandle; }) {
        injection.name = name;
        field = field.inject(injection);
      }
    });
  }
}

/// A Cmd or a guard may have handles, or be one.
template <class T>
void inject_callable(T& callable, const Injection& injection) {
  if constexpr (requires { typename T::IsHandle; }) {
    callable = callable.inject(injection);
  } else {
    inject_handles(callable, injection);
  }
}

}  // namespace detail
}  // namespace gyre
