// A Cmd with its type erased, and the templates that make one from a user's callable.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <gyre/app/exchange.hpp>
#include <gyre/app/role.hpp>
#include <gyre/app/signature.hpp>
#include <gyre/core/erased.hpp>
#include <gyre/core/step.hpp>
#include <gyre/core/time.hpp>
#include <gyre/reflect/validate.hpp>

namespace gyre {

/// What is left unset comes from gyre.toml.
struct CmdOptions {
  /// The deadline of a Cmd that waits.
  std::optional<Duration> timeout;
  /// In bytes.
  std::optional<std::size_t> max_body;
};

/// What a Cmd returns, for documents that describe it.
struct CmdResult {
  enum class Form { nothing, text, value, own };

  Form form = Form::nothing;
  /// Of a value.
  const reflect::Type* type = nullptr;
  bool may_be_absent = false;
};

class Version;
struct CmdMeter;

struct Cmd {
  /// "http", "grpc", one of those below, or the name that the module gave a protocol of its
  /// own.
  std::string protocol;
  static constexpr std::string_view as_service = "app.service";
  static constexpr std::string_view as_named = "app.named_cmd";
  static constexpr std::string_view as_scheduled = "app.schedule";
  static constexpr std::string_view as_consumer = "app.consume";
  static constexpr std::string_view as_stand_in = "app.stand_in";

  std::string route;
  CmdOptions options;
  /// Both last as long as the Cmd.
  Version* version = nullptr;
  void* callable = nullptr;
  /// The type of the parameter that is bound from the request, if there is one.
  const reflect::Type* input = nullptr;
  CmdResult result = {};
  unsigned needs = 0;
  /// Those of its parameters and its result.
  std::vector<std::string_view> families = {};
  /// What runs before it, in order. Each lasts as long as the Cmd.
  std::vector<const Cmd*> guards = {};
  /// The types that it takes from guards, and for a guard the one that it gives, if any. Each is
  /// known by the address of its name.
  std::vector<const std::string_view*> wants = {};
  const std::string_view* yields = nullptr;
  /// One of these two is set. The request must stay valid until `start`'s Step ends.
  void (*run)(void* callable, Exchange& exchange) = nullptr;
  Step<> (*start)(void* callable, Exchange& exchange) = nullptr;

  /// For a Service: where it runs, if that is not wherever it is called.
  std::optional<Role> role = {};

  mutable CmdMeter* meter = nullptr;
};

namespace detail {

/// Reads the input struct, where the protocol has no way of its own.
struct BindByName {
  template <class T>
  static void read(Exchange& exchange, T& input) {
    exchange.read_input(reflect::type_of<T>(), &input);
    gyre::validate(input);
  }
};

template <class T, class Reading = BindByName>
T take_parameter(Exchange& exchange) {
  if constexpr (ProtocolParameter<T>) {
    return T::from(exchange);
  } else {
    T input{};
    Reading::read(exchange, input);
    return input;
  }
}

template <class T>
void send_reply(Exchange& exchange, const T& reply) {
  if constexpr (ProtocolReply<T>) {
    reply.send_to(exchange);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    exchange.reply_text(reply);
  } else {
    exchange.reply_value(reflect::type_of<T>(), &reply);
  }
}

template <class T>
void send_reply(Exchange& exchange, const std::optional<T>& reply) {
  if (reply) {
    send_reply(exchange, *reply);
  } else {
    exchange.reply_absent();
  }
}

template <class Parameter>
void describe_parameter(Cmd& cmd) {
  using T = std::remove_cvref_t<Parameter>;
  static_assert(!std::is_same_v<Parameter, T&>,
                "Take a Cmd's parameters by value or by const reference.");
  static_assert(
      !requires { typename T::IsHandle; },
      "Make a handle a member of the Cmd's struct, or capture it; it is not a parameter.");
  static_assert(std::is_class_v<T> && !std::is_convertible_v<T, std::string_view>,
                "Put a Cmd's inputs in a struct, such as struct Request { std::string id; }: they "
                "are bound by the names of its fields.");
  if constexpr (ProtocolParameter<T>) {
    cmd.needs |= T::needs;
    cmd.families.push_back(T::family);
    if constexpr (requires { T::wanted; }) {
      cmd.wants.push_back(T::wanted);
    }
  } else {
    cmd.input = &reflect::type_of<T>();
  }
}

template <class T>
void describe_result(Cmd& cmd) {
  if constexpr (ProtocolReply<T>) {
    cmd.families.push_back(T::family);
    cmd.result.form = CmdResult::Form::own;
  } else if constexpr (reflect::detail::is_instance<T, std::optional>) {
    describe_result<typename T::value_type>(cmd);
    cmd.result.may_be_absent = true;
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    cmd.result.form = CmdResult::Form::text;
  } else if constexpr (!std::is_void_v<T>) {
    cmd.result = {CmdResult::Form::value, &reflect::type_of<T>()};
  }
}

/// In place of a variable, since GCC 16 can crash on a coroutine that keeps a function's pointer.
template <class Callable>
Callable& callable_at(void* erased) {
  return *static_cast<Callable*>(erased);
}

// The reply is sent inside the call's own expression, so it may point into the arguments.
template <class Callable, class Result, class... Inputs>
void run_cmd(void* erased, Exchange& exchange) {
  Callable& callable = *static_cast<Callable*>(erased);
  if constexpr (std::is_void_v<Result>) {
    callable(take_parameter<Inputs>(exchange)...);
    exchange.reply_done();
  } else {
    send_reply(exchange, callable(take_parameter<Inputs>(exchange)...));
  }
}

template <class Callable, class Result, class... Inputs>
Step<> start_cmd(void* erased, Exchange& exchange) {
  if constexpr (std::is_void_v<Result>) {
    co_await callable_at<Callable>(erased)(take_parameter<Inputs>(exchange)...);
    exchange.reply_done();
  } else {
    send_reply(exchange,
               co_await callable_at<Callable>(erased)(take_parameter<Inputs>(exchange)...));
  }
}

template <class Callable, bool IsConst, class Result, class... Parameters>
void describe_cmd(Cmd& cmd, Signature<IsConst, Result, Parameters...> /*signature*/) {
  static_assert((0 + ... + !ProtocolParameter<std::remove_cvref_t<Parameters>>) <= 1,
                "Give a Cmd one input struct: path, query and body all bind to the same one.");
  (describe_parameter<Parameters>(cmd), ...);
  describe_result<std::remove_cvref_t<gyre::Awaited<Result>>>(cmd);
  if constexpr (is_step<Result>) {
    cmd.start = start_cmd<Callable, gyre::Awaited<Result>, std::remove_cvref_t<Parameters>...>;
  } else {
    cmd.run = run_cmd<Callable, Result, std::remove_cvref_t<Parameters>...>;
  }
}

}  // namespace detail
}  // namespace gyre
