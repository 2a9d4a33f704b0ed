// A guard runs before a route's Cmd, and before the body is read. Like a Cmd, it is a function, a
// lambda or a struct with handles, and may be a Step. It refuses a request by throwing.
#pragma once

#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <gyre/app/cmd.hpp>

namespace gyre::http {
namespace detail {

/// Its address stands for the type.
template <class T>
inline constexpr std::string_view guarded_name = reflect::type_name<T>();

void keep_guarded(Exchange& exchange, const std::string_view* type, Erased value);
const void* find_guarded(Exchange& exchange, const std::string_view* type);

}  // namespace detail

/// A parameter of a Cmd or a guard: the `T` that an earlier guard of the route has returned.
/// Valid until the Cmd ends.
template <class T>
class Guarded {
 public:
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_; }

  static constexpr std::string_view family = "http";
  static constexpr unsigned needs = 0;
  static constexpr const std::string_view* wanted = &detail::guarded_name<T>;
  static Guarded from(Exchange& exchange) {
    return Guarded(static_cast<const T*>(detail::find_guarded(exchange, wanted)));
  }

 private:
  explicit Guarded(const T* value) : value_(value) {}

  const T* value_;
};

namespace detail {

template <class T>
concept MaybeReply =
    reflect::detail::is_instance<T, std::optional> && ProtocolReply<typename T::value_type>;

/// Such as `std::expected<User, Response>`, known by its shape to spare users the header.
template <class T>
concept ValueOrReply = ProtocolReply<typename T::error_type>;

template <class Result>
constexpr const std::string_view* yield_of() {
  if constexpr (std::is_void_v<Result> || MaybeReply<Result>) {
    return nullptr;
  } else if constexpr (ValueOrReply<Result>) {
    return yield_of<typename Result::value_type>();
  } else {
    // A false or an empty optional would look like a refusal, and yet let the request through.
    static_assert(std::is_class_v<Result> && !ProtocolReply<Result> &&
                      !reflect::detail::is_instance<Result, std::optional>,
                  "Return void, a struct or std::optional<http::Response> from a guard, and throw "
                  "gyre::Error to refuse the request.");
    return &guarded_name<Result>;
  }
}

template <class Result>
void take_verdict(Exchange& exchange, Result result) {
  if constexpr (MaybeReply<Result>) {
    if (result) {
      result->send_to(exchange);
    }
  } else if constexpr (ValueOrReply<Result>) {
    if (!result) {
      result.error().send_to(exchange);
    } else if constexpr (!std::is_void_v<typename Result::value_type>) {
      take_verdict(exchange, std::move(*result));
    }
  } else {
    keep_guarded(exchange, &guarded_name<Result>, Erased(new Result(std::move(result))));
  }
}

template <class Callable, class Result, class... Inputs>
void run_guard(void* erased, Exchange& exchange) {
  Callable& callable = *static_cast<Callable*>(erased);
  if constexpr (std::is_void_v<Result>) {
    callable(Inputs::from(exchange)...);
  } else {
    take_verdict(exchange, callable(Inputs::from(exchange)...));
  }
}

template <class Callable, class Result, class... Inputs>
Step<> start_guard(void* erased, Exchange& exchange) {
  if constexpr (std::is_void_v<Result>) {
    co_await gyre::detail::callable_at<Callable>(erased)(Inputs::from(exchange)...);
  } else {
    take_verdict(exchange,
                 co_await gyre::detail::callable_at<Callable>(erased)(Inputs::from(exchange)...));
  }
}

template <class Callable, bool IsConst, class Result, class... Parameters>
void describe_guard(Cmd& guard, gyre::detail::Signature<IsConst, Result, Parameters...> /*of*/) {
  static_assert((ProtocolParameter<std::remove_cvref_t<Parameters>> && ...),
                "Give a guard only http::Request, http::ReplyHeaders and http::Guarded parameters: "
                "it runs before the input is read.");
  (gyre::detail::describe_parameter<Parameters>(guard), ...);
  guard.yields = yield_of<std::remove_cvref_t<Awaited<Result>>>();
  if constexpr (requires { Callable::needs; }) {
    guard.needs |= Callable::needs;
  }
  if constexpr (gyre::detail::is_step<Result>) {
    guard.start = start_guard<Callable, Awaited<Result>, std::remove_cvref_t<Parameters>...>;
  } else {
    guard.run = run_guard<Callable, Result, std::remove_cvref_t<Parameters>...>;
  }
}

}  // namespace detail
}  // namespace gyre::http
