#include <fmt/core.h>

#include <gyre/http/group.hpp>

#include "app/version.hpp"
#include "http/http_exchange.hpp"
#include "http/syntax.hpp"

namespace gyre {

http::Group App::group(std::string_view prefix) {
  return {version_, nullptr, prefix};
}

namespace http {

struct Group::State {
  std::string prefix;
  std::vector<const Cmd*> guards;
  bool has_members = false;
};

Group::Group(Version& version, const State* outer, std::string_view prefix)
    : version_(&version), state_(static_cast<State*>(version.keep(Erased(new State)))) {
  if (!prefix.empty() && (!prefix.starts_with('/') || prefix.ends_with('/'))) {
    throw Error(Code::internal,
                fmt::format(R"(the group "{}" should look like "/api", or be empty)", prefix));
  }
  if (outer != nullptr) {
    *state_ = {outer->prefix, outer->guards};
  }
  state_->prefix += prefix;
}

Group Group::group(std::string_view prefix) const {
  state_->has_members = true;
  return {*version_, state_, prefix};
}

void Group::add_guard(Cmd guard, Erased callable) const {
  const auto refuse = [&](std::string_view problem) {
    throw Error(Code::internal,
                fmt::format(R"(a guard of the group "{}" {})", state_->prefix, problem));
  };
  if (state_->has_members) {
    refuse("comes after a route or an inner group, which it would not cover; move it up");
  }
  if ((guard.needs & ~(needs_head | needs_preflight | needs_bearer_token)) != 0 ||
      std::ranges::any_of(guard.families, [](auto family) { return family != "http"; })) {
    refuse("may take only http::Request, http::ReplyHeaders and http::Guarded");
  }
  guard.callable = version_->keep(std::move(callable));
  state_->guards.push_back(static_cast<Cmd*>(version_->keep(Erased(new Cmd(std::move(guard))))));
}

Cmd Group::place(std::string_view route, const CmdOptions& options) const {
  state_->has_members = true;
  std::string_view path = trim(route);
  const std::string_view method = path.starts_with('/') ? "" : take_until(path, ' ');
  path = trim(path);
  if (!path.empty() && !path.starts_with('/')) {
    throw Error(Code::internal, fmt::format(R"(the route "{}" of the group "{}" should look like )"
                                            R"("GET /path")",
                                            route, state_->prefix));
  }
  return {.protocol = "http",
          .route = fmt::format("{}{}{}{}", method, method.empty() ? "" : " ", state_->prefix, path),
          .options = options,
          .guards = state_->guards};
}

Cmd Group::place_rpc(std::string_view path, const CmdOptions& options) const {
  state_->has_members = true;
  return {
      .protocol = "grpc", .route = std::string(path), .options = options, .guards = state_->guards};
}

void detail::keep_guarded(Exchange& exchange, const std::string_view* type, Erased value) {
  HttpExchange::of(exchange).extras().guarded.emplace_back(type, std::move(value));
}

// The route was checked at load, so there is one. An inner guard's value hides an outer's.
const void* detail::find_guarded(Exchange& exchange, const std::string_view* type) {
  const auto& values = HttpExchange::of(exchange).extras().guarded;
  return std::find_if(values.rbegin(), values.rend(),
                      [&](const auto& each) { return each.first == type; })
      ->second.get();
}

}  // namespace http
}  // namespace gyre
