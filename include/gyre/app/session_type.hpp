// A Session type with its type erased, and the templates that make one from a user's struct.
// Arguments and replies are JSON wherever the caller is, so a call behaves the same on any worker.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <gyre/app/handle.hpp>
#include <gyre/app/role.hpp>
#include <gyre/app/signature.hpp>
#include <gyre/core/buffer.hpp>
#include <gyre/core/erased.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>
#include <gyre/reflect/names.hpp>

namespace gyre {

/// The table [session.<Type>] in gyre.toml overrides these.
struct SessionOptions {
  /// Whether it is kept in the store, and answers only once its changes are.
  bool durable = false;
  /// A Session with no call for this long, and no timer, ends. By default a day, or never if it is
  /// durable.
  std::optional<Duration> idle = {};
  /// For one in memory: whether it ends early, if it is among the idlest, when memory is short.
  bool makes_way = false;
  /// How many calls may wait for one Session. More fail with `overloaded`.
  std::size_t mailbox = 10'000;
  /// The deadline of a method that waits.
  Duration time_limit = std::chrono::seconds(30);
  /// How long an idempotency key is remembered. By default ten minutes, or a day if it is durable.
  std::optional<Duration> remember = {};
  /// For a durable one: the most JSON that its state, or an entry of a Log, may come to.
  ByteSize max_state{1 << 20};
  /// In a cluster, the nodes that host it.
  Role role = Role::logic;
};

template <class Pointer>
struct Interleaved {
  Pointer method;
};

/// Lists a method that lets other calls run while it waits.
template <auto Method>
inline constexpr Interleaved<decltype(Method)> interleaved{Method};

struct SessionMethod {
  std::string_view name;
  bool is_const = false;
  bool interleaves = false;
  /// Whether it may run when memory is at its bound, as a const one may.
  bool only_shrinks = false;
  /// At most one of these is set. The arguments and the reply must outlive `start`'s Step.
  void (*run)(void* object, std::string_view arguments, Buffer& reply) = nullptr;
  Step<> (*start)(void* object, std::string_view arguments, Buffer& reply) = nullptr;

  explicit operator bool() const { return run != nullptr || start != nullptr; }
};

/// One version of a Session's state. Each but the first has an `upgrade` from the one before.
struct StateVersion {
  int number;
  const reflect::Type* type;
  const StateVersion* previous;
};

struct SessionType {
  std::string_view name;
  const StateVersion* state = nullptr;
  /// From the JSON of an earlier version. Null if there is none.
  Erased (*upgrade)(int version, std::string_view json, const Injection& injection) = nullptr;
  Erased (*make)(const Injection& injection) = nullptr;
  SessionMethod on_load;
  SessionMethod on_idle;
};

namespace detail {

/// Reads an argument list or a reply. A mismatch is the service's fault, not its client's.
void read_payload(const reflect::Type& type, void* value, std::string_view json);
void write_payload(const reflect::Type& type, const void* value, Buffer& out);

template <class T>
T decode(std::string_view json) {
  T value{};
  if constexpr (!std::is_same_v<T, std::tuple<>>) {
    read_payload(reflect::type_of<T>(), &value, json);
  }
  return value;
}

template <class T>
void encode(const T& value, Buffer& out) {
  if constexpr (!std::is_same_v<T, std::tuple<>>) {
    write_payload(reflect::type_of<T>(), &value, out);
  }
}

template <auto Method, class = decltype(signature_of(Method))>
struct MethodTraits;

template <auto Method, bool IsConst, class Returned, class... Parameters>
struct MethodTraits<Method, Signature<IsConst, Returned, Parameters...>> {
  static_assert((!std::is_same_v<Parameters, std::remove_cvref_t<Parameters>&> && ...),
                "Take a Session method's parameters by value or by const reference: the caller "
                "may be in another process.");

  using Arguments = std::tuple<std::remove_cvref_t<Parameters>...>;
  using Result = std::remove_cvref_t<gyre::Awaited<Returned>>;

  static Buffer encode_arguments(std::remove_cvref_t<Parameters>... arguments) {
    Buffer encoded;
    encode(Arguments(std::move(arguments)...), encoded);
    return encoded;
  }

  template <class T>
  static Returned invoke(void* object, Arguments& arguments) {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> Returned {
      return (static_cast<T*>(object)->*Method)(std::move(std::get<Index>(arguments))...);
    }(std::index_sequence_for<Parameters...>{});
  }

  template <class T>
  static void run(void* object, std::string_view json, [[maybe_unused]] Buffer& reply) {
    auto arguments = decode<Arguments>(json);
    if constexpr (std::is_void_v<Result>) {
      invoke<T>(object, arguments);
    } else {
      encode(invoke<T>(object, arguments), reply);
    }
  }

  template <class T>
  static Step<> start(void* object, std::string_view json, [[maybe_unused]] Buffer& reply) {
    auto arguments = decode<Arguments>(json);
    if constexpr (std::is_void_v<Result>) {
      co_await invoke<T>(object, arguments);
    } else {
      encode(co_await invoke<T>(object, arguments), reply);
    }
  }

  template <class T>
  static SessionMethod describe() {
    SessionMethod method{.name = reflect::member_name<Method>(), .is_const = IsConst};
    if constexpr (is_step<Returned>) {
      method.start = start<T>;
    } else {
      method.run = run<T>;
    }
    return method;
  }
};

template <class T, auto Listed>
SessionMethod describe_method() {
  if constexpr (std::is_member_function_pointer_v<decltype(Listed)>) {
    return MethodTraits<Listed>::template describe<T>();
  } else {
    static_assert(
        requires { Listed.method; },
        "List a Session's methods as &Type::method or gyre::interleaved<&Type::method>.");
    SessionMethod method = describe_method<T, Listed.method>();
    method.interleaves = true;
    return method;
  }
}

template <class T>
concept Upgradable =
    requires { &T::upgrade; } && std::is_function_v<std::remove_pointer_t<decltype(&T::upgrade)>>;

template <class T, class Old>
std::remove_cvref_t<Old> upgraded_from(T (*)(Old));

template <class T>
using Previous = decltype(upgraded_from(&T::upgrade));

template <class T>
constexpr int version_of() {
  if constexpr (requires { std::integral_constant<int, T::version>{}; }) {
    return T::version;
  }
  return 1;
}

template <class T>
const StateVersion* describe_state() {
  const StateVersion* previous = nullptr;
  if constexpr (Upgradable<T>) {
    static_assert(version_of<Previous<T>>() < version_of<T>(),
                  "Give a Session with an upgrade a `static constexpr int version` above that of "
                  "the struct that it takes, which is 1 if it has none.");
    previous = describe_state<Previous<T>>();
  }
  static const StateVersion state{version_of<T>(), &reflect::type_of<T>(), previous};
  return &state;
}

/// Throws unless the state has that version.
void read_earlier_state(const StateVersion& state, int version, void* value, std::string_view json);
template <class T>
T restore_as(int version, std::string_view json) {
  if constexpr (Upgradable<T>) {
    if (version < version_of<T>()) {
      return T::upgrade(restore_as<Previous<T>>(version, json));
    }
  }
  T value{};
  read_earlier_state(*describe_state<T>(), version, &value, json);
  return value;
}

template <class T>
SessionType describe_session() {
  static_assert(
      requires { T{}; },
      "Make a Session a plain struct, with no constructor; on_load can set it up.");
  SessionType type{.name = reflect::type_name<T>(), .state = describe_state<T>()};
  if constexpr (Upgradable<T>) {
    type.upgrade = [](int version, std::string_view json, const Injection& injection) {
      Erased object(new T(restore_as<T>(version, json)));
      inject_handles(*static_cast<T*>(object.get()), injection);
      return object;
    };
  }
  type.make = [](const Injection& injection) {
    Erased object(new T{});
    inject_handles(*static_cast<T*>(object.get()), injection);
    return object;
  };
  if constexpr (requires { &T::on_load; }) {
    static_assert(std::is_invocable_v<decltype(&T::on_load), T&>, "Give on_load no parameters.");
    type.on_load = describe_method<T, &T::on_load>();
  }
  if constexpr (requires { &T::on_idle; }) {
    static_assert(std::is_invocable_v<decltype(&T::on_idle), T&>, "Give on_idle no parameters.");
    type.on_idle = describe_method<T, &T::on_idle>();
  }
  return type;
}

/// Tells the loader, as the module's statics are initialised, of a method that its code calls.
bool note_call(std::string_view type, std::string_view method) noexcept;

template <class T, auto Method>
inline const bool is_called = note_call(reflect::type_name<T>(), reflect::member_name<Method>());

}  // namespace detail
}  // namespace gyre
