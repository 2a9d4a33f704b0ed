// A WebSocket route as one version of the modules has it.
#pragma once

#include <map>

#include <gyre/http/websocket.hpp>

namespace gyre::http {

struct SocketRoute {
  /// Null if there is none.
  const Cmd* find(WebSocket::Role role, std::string_view event = {}) const {
    if (role != WebSocket::Role::event) {
      return hooks[std::to_underlying(role)] ? &*hooks[std::to_underlying(role)] : nullptr;
    }
    const auto found = events.find(event);
    return found != events.end() ? &found->second : nullptr;
  }

  /// Whether messages go as they are, with no envelope.
  bool is_raw() const { return find(WebSocket::Role::message) != nullptr; }
  bool has_state() const {
    return state.type.state->type->field_count > 0 ||
           state.type.state->type->kind != reflect::Kind::record;
  }

  Version& version;
  std::string path;
  detail::StateType state;
  WebSocketOptions options;
  std::map<std::string, Cmd, std::less<>> events = {};
  std::array<std::optional<Cmd>, 4> hooks = {};
  std::map<const std::string_view*, void*> objects = {};
};

/// A version's, by path.
using SocketRoutes = std::map<std::string, SocketRoute, std::less<>>;

}  // namespace gyre::http
