// Routes that share the start of their path, and guards. Copies stand for the same group, and are
// valid inside `gyre_module`.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <gyre/app/app.hpp>
#include <gyre/http/guard.hpp>

namespace gyre::http {

class WebSocket;

class Group {
 public:
  /// Adds a guard, which runs after those before it. It throws once the group has a route or an
  /// inner group, since those would be left unguarded.
  template <class Callable>
  Group use(Callable callable) const {
    auto* guard = new Callable(std::move(callable));
    Erased owned(guard);
    gyre::detail::inject_callable(*guard, {.version = *version_});
    Cmd described;
    detail::describe_guard<Callable>(described, decltype(gyre::detail::signature_of(*guard)){});
    add_guard(std::move(described), std::move(owned));
    return *this;
  }
  template <class Struct>
  Group use() const {
    return use(Struct{});
  }

  /// As `App::cmd`. A route with no path, such as "GET", has the group's own.
  template <class Callable>
  void cmd(std::string_view route, Callable callable, const CmdOptions& options = {}) const {
    Cmd placed = place(route, options);
    App(*version_).adopt_cmd(std::move(placed), new Callable(std::move(callable)));
  }
  template <class Struct>
  void cmd(std::string_view route, const CmdOptions& options = {}) const {
    Cmd placed = place(route, options);
    App(*version_).adopt_cmd(std::move(placed), new Struct());
  }

  /// A WebSocket, which needs <gyre/push.hpp>. `accept` is a Cmd for its handshake, or a guard: it
  /// returns the socket's state, or throws to refuse it.
  template <class Accept>
  WebSocket websocket(std::string_view path, Accept accept, const WebSocketOptions& options) const;
  template <class Accept>
  WebSocket websocket(std::string_view path, Accept accept) const;
  template <class Accept = Anyone>
  WebSocket websocket(std::string_view path) const;

  /// As App's. The group's prefix plays no part.
  template <class Rpc, class Callable>
  void rpc(const Rpc& method, Callable callable, const CmdOptions& options = {}) const;
  template <class Struct, class Rpc>
  void rpc(const Rpc& method, const CmdOptions& options = {}) const {
    rpc(method, Struct{}, options);
  }
  void rpc_reflection() const;

  /// An inner group, whose guards run after this one's.
  Group group(std::string_view prefix = {}) const;

 private:
  friend class gyre::App;
  struct State;

  Group(Version& version, const State* outer, std::string_view prefix);

  void add_guard(Cmd guard, Erased callable) const;
  /// A Cmd with its whole route and its guards, and no callable yet.
  Cmd place(std::string_view route, const CmdOptions& options) const;
  Cmd place_rpc(std::string_view path, const CmdOptions& options) const;

  Version* version_;
  State* state_;
};

}  // namespace gyre::http
