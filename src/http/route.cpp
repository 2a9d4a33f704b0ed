#include "http/route.hpp"

#include <fmt/core.h>

#include <gyre/core/error.hpp>
#include <gyre/reflect/binder.hpp>

#include "http/syntax.hpp"
#include "net/percent.hpp"

namespace gyre::http {
namespace {

[[noreturn]] void refuse(const Cmd& cmd, std::string_view problem) {
  throw Error(Code::internal, fmt::format("the route \"{}\" {}", cmd.route, problem));
}

Segment read_segment(const Cmd& cmd, std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) {
    std::string_view name = text.substr(1, text.size() - 2);
    const bool is_wildcard = name.starts_with('*');
    name.remove_prefix(is_wildcard ? 1 : 0);
    constexpr ByteSet name_bytes("_");
    if (name.empty() || !name_bytes.contains_all(name)) {
      refuse(cmd, "has a parameter without a plain name; write {name} or {*name}");
    }
    return {is_wildcard ? Segment::Kind::wildcard : Segment::Kind::parameter, std::string(name)};
  }
  if (text.find_first_of("{}") != std::string_view::npos || text == "*" || text.starts_with(':')) {
    refuse(cmd, "needs each parameter to be a whole segment, written {name} or {*name}");
  }
  if (text.find_first_of("? #") != std::string_view::npos) {
    refuse(cmd, "has a query or a space; query parameters bind to the Cmd's struct by name");
  }
  std::string scratch;
  return {Segment::Kind::literal,
          std::string(net::percent_decode(text, net::Plus::is_itself, scratch))};
}

std::vector<Segment> read_segments(const Cmd& cmd, std::string_view path) {
  std::vector<Segment> segments;
  while (!path.empty()) {
    if (!segments.empty() && segments.back().kind == Segment::Kind::wildcard) {
      refuse(cmd, "goes on after its wildcard, which has to come last");
    }
    path.remove_prefix(1);
    const std::string_view text = path.substr(0, path.find('/'));
    path.remove_prefix(text.size());
    Segment segment = read_segment(cmd, text);
    const auto has_same_name = [&](const Segment& other) {
      return other.kind != Segment::Kind::literal && other.text == segment.text;
    };
    if (segment.kind != Segment::Kind::literal && std::ranges::any_of(segments, has_same_name)) {
      refuse(cmd, fmt::format("names the parameter {} twice", segment.text));
    }
    segments.push_back(std::move(segment));
  }
  return segments;
}

bool sees_head(const Cmd* cmd) {
  return (cmd->needs & needs_head) != 0;
}

// `taker` is the Cmd or one of its guards.
void check_wants(const Cmd& cmd, const Cmd& taker) {
  const auto end = std::ranges::find(cmd.guards, &taker);
  for (const std::string_view* type : taker.wants) {
    if (std::ranges::find(cmd.guards.begin(), end, type, &Cmd::yields) == end) {
      refuse(cmd, fmt::format("takes http::Guarded<{0}>, but no earlier guard returns {0}; list "
                              "the route in a group that uses one",
                              *type));
    }
  }
}

// Checks each parameter against the input struct, and says whether the path leaves any field.
bool leaves_input_unbound(const Cmd& cmd, const std::vector<Segment>& segments) {
  if (cmd.input->kind != reflect::Kind::record) {
    return true;
  }
  const auto fields = cmd.input->fields();
  std::size_t bound = 0;
  for (const Segment& segment : segments) {
    if (segment.kind == Segment::Kind::literal) {
      continue;
    }
    const auto field = std::ranges::find(fields, segment.text, &reflect::Field::name);
    if (field == fields.end()) {
      if (!sees_head(&cmd) && std::ranges::none_of(cmd.guards, sees_head)) {
        refuse(cmd, fmt::format("has the parameter {}, but {} has no field of that name",
                                segment.text, cmd.input->name));
      }
    } else if (!reflect::is_text_field(*field)) {
      refuse(cmd, fmt::format("has the parameter {}, whose field in {} cannot be read from text",
                              segment.text, cmd.input->name));
    } else {
      ++bound;
    }
  }
  return bound < fields.size();
}

}  // namespace

Route::Route(const Cmd& command) : cmd(command) {
  std::string_view path = trim(cmd.route);
  if (!path.starts_with('/')) {
    method = take_until(path, ' ');
    path = trim(path);
    const bool has_lower_case = std::ranges::any_of(method, [](char byte) { return byte >= 'a'; });
    if (!is_token(method) || has_lower_case || method == "*" || !path.starts_with('/')) {
      refuse(cmd, R"(should look like "GET /path", or "/path" for any method)");
    }
  }
  segments = read_segments(cmd, path);

  check_wants(cmd, cmd);
  for (const Cmd* guard : cmd.guards) {
    check_wants(cmd, *guard);
    if ((guard->needs & needs_preflight) != 0 && std::exchange(preflight_guard, guard) != nullptr) {
      refuse(cmd, "has http::Cors twice; use it in one of the route's groups");
    }
  }

  streams_body = (cmd.needs & needs_body_stream) != 0;
  if (streams_body && (cmd.start == nullptr || (cmd.needs & needs_body) != 0)) {
    refuse(cmd, "takes its body in pieces, so its Cmd has to be a Step, with no http::Body");
  }
  const bool takes_raw_body = (cmd.needs & needs_body) != 0 || streams_body;
  binds_body = cmd.input != nullptr && leaves_input_unbound(cmd, segments) && !takes_raw_body;
  reads_body = (binds_body || takes_raw_body) && !streams_body;
  if (cmd.input != nullptr && cmd.input->kind != reflect::Kind::record && takes_raw_body) {
    refuse(cmd, "takes the body both as bytes and as JSON");
  }
  if ((cmd.needs & needs_reply_stream) != 0 && cmd.start == nullptr) {
    refuse(cmd, "takes an http::ReplyStream, so its Cmd has to return gyre::Step<>");
  }
}

}  // namespace gyre::http
