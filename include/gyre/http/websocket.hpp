// WebSocket routes, with a Cmd for each event. A socket belongs to the worker, not to a module, so
// it stays open through a swap, with its state and its subscriptions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gyre/app/topic.hpp>
#include <gyre/http/group.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>

namespace gyre {
namespace http {

/// The table [websocket."<path>"] in gyre.toml overrides these.
struct WebSocketOptions {
  /// The origins whose pages may connect, beside the service's own. Each is exact, or is "*".
  std::vector<std::string> origins = {};
  /// In order of preference.
  std::vector<std::string> subprotocols = {};
  /// Whether permessage-deflate is accepted.
  bool compression = false;
  /// After any inflating.
  ByteSize max_message{1 << 20};
  /// A socket with this much unsent is closed, instead of being sent more.
  ByteSize max_backlog{4 << 20};
  /// A silent client is pinged after this, and dropped after as long again.
  Duration heartbeat = std::chrono::seconds(30);
  unsigned max_subscriptions = 1000;
};

/// A whole message, as a parameter, as a reply, or for a Topic. It is a view, which as a parameter
/// is valid until the Cmd ends.
struct RawMessage {
  std::string_view data;
  bool is_text = true;

  static constexpr bool is_raw_message = true;
  static constexpr std::string_view family = "websocket";
  static constexpr unsigned needs = needs_body;
  static RawMessage from(Exchange& exchange);
  void send_to(Exchange& exchange) const;
};

/// The input of `on_close`. The code is 1006 if the connection ended with no Close frame.
struct Closing {
  int code = 1006;
  std::string reason = {};
};

struct NoState {};

/// Accepts any socket, and gives it no state.
struct Anyone {
  void operator()() const {}
};

class Peer;
struct SocketRoute;

/// Valid until the Cmd ends. Once the socket has closed, what is sent is dropped.
class AnySocket {
 public:
  /// Text has to be UTF-8.
  void send(RawMessage message) const;
  void send(std::string_view text) const { send(RawMessage{text}); }

  /// Sends {"event": event, "data": value}.
  template <class T>
  void emit(std::string_view event, const T& value) const {
    emit_value(event, reflect::type_of<T>(), &value);
  }

  /// After what has been sent. The code is 1000, 1001, from 1007 to 1014, or from 3000 to 4999.
  void close(int code = 1000, std::string_view reason = {}) const;

  /// Has the key's messages sent to this socket, from now on or from after a cursor, in place of
  /// any earlier subscription to it. If it is cancelled, there is none.
  Step<Joined> subscribe(const AnyTopicKey& key, std::optional<std::string> since = {}) const;
  /// False if there was no such subscription.
  bool unsubscribe(const AnyTopicKey& key) const;

  static constexpr std::string_view family = "websocket";
  static constexpr unsigned needs = 0;

 protected:
  explicit AnySocket(Exchange& exchange);

  void* state() const;

 private:
  void emit_value(std::string_view event, const reflect::Type& type, const void* value) const;

  Peer* peer_;
};

}  // namespace http

/// A parameter of a WebSocket's Cmd: the socket, and through `->` its state.
template <class State = http::NoState>
class Socket : public http::AnySocket {
 public:
  State& operator*() const { return *static_cast<State*>(state()); }
  State* operator->() const { return &**this; }

  static constexpr const std::string_view* wanted = &http::detail::guarded_name<State>;
  static Socket from(Exchange& exchange) { return Socket(exchange); }

 private:
  using AnySocket::AnySocket;
};

namespace http {
namespace detail {

template <class State>
std::optional<std::string> user_in(const void* erased) {
  [[maybe_unused]] const State& state = *static_cast<const State*>(erased);
  if constexpr (requires { std::string(state.id); }) {
    return state.id;
  } else if constexpr (requires { std::to_string(state.id); }) {
    return std::to_string(state.id);
  } else if constexpr (requires { std::string(state.sub); }) {
    return state.sub;
  }
  return std::nullopt;
}

struct StateType {
  SessionType type;
  const std::string_view* identity;
  std::optional<std::string> (*user_in)(const void* state);
};

/// The reply that opens a socket.
struct Opening {
  static constexpr std::string_view family = "http";
  void send_to(Exchange& erased) const;

  const SocketRoute* route;
  mutable Erased state;
};

template <class Result>
struct Accepted {
  using State = Result;
};
template <>
struct Accepted<void> {
  using State = NoState;
};
template <ValueOrReply Result>
struct Accepted<Result> {
  using State = typename Result::value_type;
};

/// What an `accept` has returned, as a reply.
template <class Result>
struct Verdict {
  static constexpr std::string_view family = "http";
  void send_to(Exchange& exchange) const {
    using State = typename Accepted<Result>::State;
    if constexpr (!ValueOrReply<Result>) {
      Opening{route, Erased(new State(std::move(result)))}.send_to(exchange);
    } else if (result) {
      Opening{route, Erased(new State(std::move(*result)))}.send_to(exchange);
    } else {
      result.error().send_to(exchange);
    }
  }

  const SocketRoute* route;
  mutable Result result;
};

template <class Accept, class = decltype(gyre::detail::signature_of(std::declval<Accept&>()))>
struct Handshake;

template <class Accept, bool IsConst, class Returned, class... Parameters>
struct Handshake<Accept, gyre::detail::Signature<IsConst, Returned, Parameters...>> {
  using Result = std::conditional_t<std::is_void_v<Awaited<Returned>>, NoState, Awaited<Returned>>;
  using State = typename Accepted<Result>::State;

  Step<Verdict<Result>> operator()(Parameters... parameters) const {
    constexpr bool is_void = std::is_void_v<Awaited<Returned>>;
    if constexpr (gyre::detail::is_step<Returned> && is_void) {
      co_await (*accept)(std::move(parameters)...);
    } else if constexpr (gyre::detail::is_step<Returned>) {
      co_return Verdict<Result>{route, co_await (*accept)(std::move(parameters)...)};
    } else if constexpr (is_void) {
      (*accept)(std::move(parameters)...);
    } else {
      co_return Verdict<Result>{route, (*accept)(std::move(parameters)...)};
    }
    if constexpr (is_void) {
      co_return Verdict<Result>{route, {}};
    }
  }

  Accept* accept;
  const SocketRoute* route;
};

template <auto Method, class = decltype(gyre::detail::signature_of(Method))>
struct MethodCmd;

template <class Struct, class Member>
Struct struct_of(Member Struct::*);

template <auto Method, bool IsConst, class Returned, class... Parameters>
struct MethodCmd<Method, gyre::detail::Signature<IsConst, Returned, Parameters...>> {
  using Struct = decltype(struct_of(Method));

  Returned operator()(Parameters... parameters) const {
    return (object->*Method)(std::forward<Parameters>(parameters)...);
  }

  Struct* object;
};

struct Refuser {
  std::optional<Response> operator()(Request request) const;

  const SocketRoute* route;
};

}  // namespace detail

/// Lists a route's Cmds, inside `gyre_module`. Each is a function, a lambda, a struct, or a method
/// of a struct, of which the route then has one. A socket's Cmds run one at a time, in order.
class WebSocket {
 public:
  /// For {"event": event, "id": 1, "data": ...}. The Cmd's input struct is read from `data`.
  template <class Callable>
  WebSocket& on(std::string_view event, Callable callable, const CmdOptions& options = {}) {
    return add(Role::event, event, std::move(callable), options);
  }
  template <auto Method>
  WebSocket& on(std::string_view event, const CmdOptions& options = {}) {
    return on(event, method<Method>(), options);
  }

  /// For every message, in place of events. It takes a RawMessage, or a struct from JSON.
  template <class Callable>
  WebSocket& on_message(Callable callable, const CmdOptions& options = {}) {
    return add(Role::message, {}, std::move(callable), options);
  }
  template <auto Method>
  WebSocket& on_message(const CmdOptions& options = {}) {
    return on_message(method<Method>(), options);
  }

  /// Before any message. If it throws, the socket is closed.
  template <class Callable>
  WebSocket& on_open(Callable callable) {
    return add(Role::open, {}, std::move(callable), {});
  }
  template <auto Method>
  WebSocket& on_open() {
    return on_open(method<Method>());
  }

  /// Once, after all others, however the socket ends. Its input is a Closing.
  template <class Callable>
  WebSocket& on_close(Callable callable) {
    return add(Role::close, {}, std::move(callable), {});
  }
  template <auto Method>
  WebSocket& on_close() {
    return on_close(method<Method>());
  }

  enum class Role { event, message, open, close };

 private:
  friend class Group;

  WebSocket(Version& version, std::string path, const detail::StateType& state,
            WebSocketOptions options);

  template <class T>
  T* keep(T value) {
    auto* kept = new T(std::move(value));
    own(Erased(kept));
    gyre::detail::inject_callable(*kept, {.version = *version_});
    return kept;
  }

  template <class Callable>
  WebSocket& add(Role role, std::string_view event, Callable callable, const CmdOptions& options) {
    Cmd cmd{};
    cmd.options = options;
    gyre::detail::describe_cmd<Callable>(cmd, decltype(gyre::detail::signature_of(callable)){});
    cmd.callable = keep(std::move(callable));
    add_cmd(role, event, std::move(cmd));
    return *this;
  }

  template <auto Method>
  detail::MethodCmd<Method> method() {
    using Struct = typename detail::MethodCmd<Method>::Struct;
    void*& object = object_of(&detail::guarded_name<Struct>);
    object = object != nullptr ? object : keep(Struct{});
    return {static_cast<Struct*>(object)};
  }

  void own(Erased object);
  void*& object_of(const std::string_view* type);
  void add_cmd(Role role, std::string_view event, Cmd cmd);

  Version* version_;
  SocketRoute* route_;
};

/// A handle that reaches a user's sockets, on every route and in every worker. The user of a socket
/// is the field `id` of its state, or else `sub`, as it was when the socket opened.
///
/// Each Step ends once every worker has done it. Cancellation ends only the wait.
class Users {
 public:
  using IsHandle = void;

  Step<> send(std::string_view user, RawMessage message) const;
  template <class T>
  Step<> emit(std::string_view user, std::string_view event, const T& value) const {
    return emit_value(user, event, reflect::type_of<T>(), &value);
  }
  Step<> disconnect(std::string_view user, int code = 1000, std::string_view reason = {}) const;

  static Users inject(const Injection& injection);

 private:
  Step<> emit_value(std::string_view user, std::string_view event, const reflect::Type& type,
                    const void* value) const;

  Version* version_ = nullptr;
};

template <class Accept>
WebSocket Group::websocket(std::string_view path, Accept accept,
                           const WebSocketOptions& options) const {
  using Handshake = detail::Handshake<Accept>;
  using State = typename Handshake::State;
  const std::string route = "GET " + std::string(path);
  WebSocket socket(*version_, place(route, {}).route.substr(4),
                   {gyre::detail::describe_session<State>(), &detail::guarded_name<State>,
                    detail::user_in<State>},
                   options);
  group()
      .use(detail::Refuser{socket.route_})
      .cmd(route, Handshake{socket.keep(std::move(accept)), socket.route_});
  return socket;
}

template <class Accept>
WebSocket Group::websocket(std::string_view path, Accept accept) const {
  return websocket(path, std::move(accept), {});
}

template <class Accept>
WebSocket Group::websocket(std::string_view path) const {
  return websocket(path, Accept{}, {});
}

}  // namespace http

template <class Accept>
auto App::websocket(std::string_view path, Accept accept, const http::WebSocketOptions& options) {
  return group().websocket(path, std::move(accept), options);
}

template <class Accept>
auto App::websocket(std::string_view path, Accept accept) {
  return group().websocket(path, std::move(accept));
}

template <class Accept>
auto App::websocket(std::string_view path) {
  return group().websocket<Accept>(path);
}

}  // namespace gyre
