// A Cmd's route, such as "GET /users/{id}/files/{*path}", taken apart and checked against the Cmd.
#pragma once

#include <string>
#include <vector>

#include <gyre/app/cmd.hpp>

namespace gyre::http {

struct Segment {
  enum class Kind { literal, parameter, wildcard };

  Kind kind;
  /// The decoded text, or the parameter's name.
  std::string text;
};

struct Route {
  /// Throws if the route is malformed, or does not fit the Cmd's input.
  explicit Route(const Cmd& command);

  /// Calls `visit(name, value)` for each parameter of a path that matches. Values are not decoded.
  template <class Visit>
  void for_each_parameter(std::string_view path, Visit visit) const {
    for (const Segment& segment : segments) {
      path.remove_prefix(1);
      const bool takes_rest = segment.kind == Segment::Kind::wildcard;
      const std::string_view value = takes_rest ? path : path.substr(0, path.find('/'));
      if (segment.kind != Segment::Kind::literal) {
        visit(segment.text, value);
      }
      path.remove_prefix(value.size());
    }
  }

  const Cmd& cmd;
  /// Empty for any method.
  std::string method;
  std::vector<Segment> segments;
  /// Whether a body could add to the Cmd's input struct.
  bool binds_body = false;
  /// Whether the Cmd has to wait for the body.
  bool reads_body = false;
  /// Whether the Cmd takes the body in pieces, while it runs.
  bool streams_body = false;
  /// The guard that answers CORS preflights, if there is one.
  const Cmd* preflight_guard = nullptr;
};

}  // namespace gyre::http
