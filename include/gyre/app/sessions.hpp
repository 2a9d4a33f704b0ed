// Calls a Session by its key, on whichever worker owns it.
//
// A call runs at most once. Cancelling the caller withdraws a call that is still waiting in this
// worker, and the wait throws as usual. Any other call may run on, and the wait throws
// `outcome_unknown`, as it does when the owner dies. `unavailable` and `overloaded` mean that the
// call did not run.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gyre/app/session_type.hpp>

namespace gyre {

/// The numbers travel between workers.
enum class CallMode : std::uint8_t { create = 0, if_exists = 1, erase = 2 };

namespace detail {

struct OutgoingCall {
  Version* version;
  std::string_view type;
  std::string_view method;
  std::string key;
  Buffer arguments;
  CallMode mode;
  std::string once = {};
};

/// The reply, or nothing if there is no such Session and the mode does not create one.
Step<std::optional<Buffer>> perform(OutgoingCall& call);
Step<bool> perform_for_presence(OutgoingCall call);

void require_session_type(const Injection& injection, std::string_view type);

template <class Member, class Class>
void belongs_to(std::type_identity_t<Class>& object, Member Class::* member);

template <class Result>
Step<Result> perform_for_result(OutgoingCall call) {
  [[maybe_unused]] const std::optional<Buffer> reply = co_await perform(call);
  if constexpr (!std::is_void_v<Result>) {
    co_return decode<Result>(reply->view());
  }
}

template <class Result>
Step<std::optional<Result>> perform_for_optional(OutgoingCall call) {
  const std::optional<Buffer> reply = co_await perform(call);
  co_return reply ? std::optional<Result>(std::in_place, decode<Result>(reply->view()))
                  : std::optional<Result>();
}

}  // namespace detail

/// The Session with one key, whether or not it exists.
template <class T>
class SessionRef {
 public:
  SessionRef(Version& version, std::string key) : version_(&version), key_(std::move(key)) {}

  /// For a call that is safe to retry: once one with this idempotency key has succeeded, another
  /// gets its reply and does not run. An empty key is none.
  SessionRef once(std::string_view idempotency_key) const {
    SessionRef marked = *this;
    marked.once_ = idempotency_key;
    return marked;
  }

  /// Calls the method, creating the Session if need be. Gives a Step of the method's result.
  template <auto Method, class... Arguments>
  auto call(Arguments&&... arguments) const {
    return detail::perform_for_result<typename detail::MethodTraits<Method>::Result>(
        prepare<Method>(CallMode::create, std::forward<Arguments>(arguments)...));
  }

  /// Calls the method only if the Session exists. Gives an optional, or a bool for a void method.
  template <auto Method, class... Arguments>
  auto call_if_exists(Arguments&&... arguments) const {
    using Result = typename detail::MethodTraits<Method>::Result;
    auto call = prepare<Method>(CallMode::if_exists, std::forward<Arguments>(arguments)...);
    if constexpr (std::is_void_v<Result>) {
      return detail::perform_for_presence(std::move(call));
    } else {
      return detail::perform_for_optional<Result>(std::move(call));
    }
  }

  /// Deletes the Session, after the calls that are ahead of this one. True if it existed.
  Step<bool> erase() const {
    return detail::perform_for_presence(
        {version_, reflect::type_name<T>(), {}, key_, {}, CallMode::erase, once_});
  }

 private:
  template <auto Method, class... Arguments>
  detail::OutgoingCall prepare(CallMode mode, Arguments&&... arguments) const {
    static_assert(
        requires(T& session) { detail::belongs_to(session, Method); },
        "Call a method of this handle's own Session type.");
    static_assert(
        std::is_invocable_v<decltype(Method), T&, Arguments...> || requires {
          detail::MethodTraits<Method>::encode_arguments(arguments...);
        }, "Pass call<&Type::method> the arguments that the method takes.");
    static_cast<void>(detail::is_called<T, Method>);
    return {version_,
            reflect::type_name<T>(),
            reflect::member_name<Method>(),
            key_,
            detail::MethodTraits<Method>::encode_arguments(std::forward<Arguments>(arguments)...),
            mode,
            once_};
  }

  Version* version_;
  std::string key_;
  std::string once_;
};

/// A handle to all Sessions of one type. A key is any bytes, up to 8 KiB.
template <class T>
class Sessions {
 public:
  using IsHandle = void;

  SessionRef<T> operator[](std::string_view key) const {
    return {detail::injected(version_, "Sessions"), std::string(key)};
  }

  /// The same Session as the number's decimal text.
  template <std::integral Number>
  SessionRef<T> operator[](Number key) const {
    return (*this)[std::to_string(key)];
  }

  static Sessions inject(const Injection& injection) {
    detail::require_session_type(injection, reflect::type_name<T>());
    Sessions sessions;
    sessions.version_ = &injection.version;
    return sessions;
  }

 private:
  Version* version_ = nullptr;
};

}  // namespace gyre
