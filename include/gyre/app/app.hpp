// What a module's entry point is given, to list its Cmds and Sessions. It runs once in each worker.
// Any of these calls may throw, which refuses the module with the message.
#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>

#include <gyre/app/cmd.hpp>
#include <gyre/app/handle.hpp>
#include <gyre/app/schedule.hpp>
#include <gyre/app/sessions.hpp>
#include <gyre/app/use.hpp>

namespace gyre {

class Commands;
class TestApp;
namespace http {
class Group;
struct Anyone;
struct WebSocketOptions;
}  // namespace http

namespace nats {
struct ConsumerOptions;
}

class App {
 public:
  explicit App(Version& version) : version_(version) {}

  /// Binds a function, a lambda or a struct to a route. A struct's handles are filled in.
  template <class Callable>
  void cmd(std::string_view route, Callable callable, const CmdOptions& options = {}) {
    adopt_cmd("http", route, new Callable(std::move(callable)), options);
  }

  /// The same, for a struct that is made with `Struct{}`.
  template <class Struct>
  void cmd(std::string_view route, const CmdOptions& options = {}) {
    adopt_cmd("http", route, new Struct{}, options);
  }

  /// Routes that share a prefix, such as "/api", and guards. It needs <gyre/http.hpp>.
  http::Group group(std::string_view prefix = {});

  /// As `http::Group::websocket`.
  template <class Accept>
  auto websocket(std::string_view path, Accept accept, const http::WebSocketOptions& options);
  template <class Accept>
  auto websocket(std::string_view path, Accept accept);
  template <class Accept = http::Anyone>
  auto websocket(std::string_view path);

  /// Binds a Cmd to a gRPC method, which a header from `gyre_add_protos` names.
  template <class Rpc, class Callable>
  void rpc(const Rpc& method, Callable callable, const CmdOptions& options = {});
  template <class Struct, class Rpc>
  void rpc(const Rpc& method, const CmdOptions& options = {}) {
    rpc(method, Struct{}, options);
  }
  /// Lets tools such as grpcurl ask for the services and their messages.
  void rpc_reflection();

  /// Lists a Cmd by a name, which [routes] in gyre.toml binds to routes.
  template <class Callable>
  void named_cmd(std::string_view name, Callable callable, const CmdOptions& options = {}) {
    adopt_cmd(Cmd::as_named, name, new Callable(std::move(callable)), options);
  }
  template <class Struct>
  void named_cmd(std::string_view name, const CmdOptions& options = {}) {
    adopt_cmd(Cmd::as_named, name, new Struct{}, options);
  }

  /// Lets any module call a Cmd through the handle `Service<Struct>`. With a role, it runs on a
  /// node that has that role.
  template <class Struct>
  void service(std::optional<Role> role = {}) {
    adopt_cmd({.protocol = std::string(Cmd::as_service),
               .route = std::string(reflect::type_name<Struct>()),
               .role = role},
              new Struct{});
  }

  /// Runs a Cmd, which takes nothing, at intervals. A tick that comes while it runs is skipped.
  template <class Callable>
  void schedule(std::string_view name, const Schedule& when, Callable callable) {
    adopt_cmd(Cmd::as_scheduled, name, new Callable(std::move(callable)), {});
    start_schedule(name, when);
  }
  template <class Struct>
  void schedule(std::string_view name, const Schedule& when) {
    schedule(name, when, Struct{});
  }

  /// Runs a Cmd for each message, or batch, of the queue [queue.NAME]. It needs <gyre/queue.hpp>.
  template <class Callable>
  void consume(std::string_view queue, Callable callable, const nats::ConsumerOptions& options);
  template <class Callable>
  void consume(std::string_view queue, Callable callable);

  /// Offers an implementation to the handle `Use<Interface>`, under a name for gyre.toml to choose.
  template <class Interface, class Implementation>
  void provide(std::string_view name) {
    add_provider(reflect::type_name<Interface>(), name,
                 detail::make_provided<Interface, Implementation>);
  }

  /// Lists a stage under a name, by which gyre.toml puts it in Chains. A struct's handles are
  /// filled in, and its data comes from [stage.NAME]. It needs <gyre/chain.hpp>.
  template <class Stage>
  void stage(std::string_view name, Stage stage = {});

  /// Says that a Session type which the running version hosts is left out on purpose.
  void retire_session(std::string_view type);

  /// Hosts a Session type, with the methods that may be called.
  template <class T, auto... Methods>
  Sessions<T> session(const SessionOptions& options = {}) {
    add_session(detail::describe_session<T>(), {detail::describe_method<T, Methods>()...}, options);
    return handle<Sessions<T>>();
  }

  // A listener in gyre.toml chooses one of these protocols by its name. They need <gyre/net.hpp>.

  /// Messages that are bound to Cmds. Each connection gets a copy of the stages, whose In and Out
  /// are `net::Command`.
  template <class Stages>
  Commands commands(std::string_view protocol, Stages stages);

  /// `handler(net::Socket)` gives the Step that serves each connection.
  template <class Handler>
  void sockets(std::string_view protocol, Handler handler);

  /// `handler(net::Udp&, net::Datagram)` is called for each datagram, and does not wait.
  template <class Handler>
  void datagrams(std::string_view protocol, Handler handler);

  /// A handle for a lambda to capture, as a member called `name` would get it.
  template <class Handle>
  Handle handle(std::string_view name = {}) {
    return Handle{}.inject({.version = version_, .name = name});
  }

  /// The same, for a handle that starts with options, such as a metric.
  template <class Handle>
  Handle handle(std::string_view name, const Handle& options) {
    return options.inject({.version = version_, .name = name});
  }

  /// Which worker this is, from 0. A replacement has the number of the worker that it replaces.
  unsigned worker_index() const;

 private:
  friend class Commands;
  friend class TestApp;
  friend class http::Group;

  template <class Callable>
  void adopt_cmd(std::string_view protocol, std::string_view route, Callable* callable,
                 const CmdOptions& options) {
    adopt_cmd({.protocol = std::string(protocol), .route = std::string(route), .options = options},
              callable);
  }

  template <class Callable>
  void adopt_cmd(Cmd cmd, Callable* callable) {
    static_assert(
        requires { detail::signature_of(*callable); },
        "Give a Cmd exactly one operator(), with no auto or template parameters.");
    Erased owned(callable);
    detail::inject_callable(*callable, {.version = version_});
    detail::describe_cmd<Callable>(cmd, decltype(detail::signature_of(*callable)){});
    add_cmd(std::move(cmd), std::move(owned));
  }

  void add_cmd(Cmd cmd, Erased callable);
  void start_schedule(std::string_view name, const Schedule& when);
  void add_provider(std::string_view interface, std::string_view name, detail::Provider make);
  void add_session(const SessionType& type, std::initializer_list<SessionMethod> methods,
                   const SessionOptions& options);

  Version& version_;
};

}  // namespace gyre

/// Every module defines this.
extern "C" [[gnu::visibility("default")]] void gyre_module(gyre::App& app);
