#include "node/protocol_check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gyre::node {
namespace {

// Null if all is well.
const char* find_fault(const Version& version, const Listener& listener) {
  const bool is_http = listener.protocol == "http";
  const auto found = version.protocols().find(*listener.protocol);
  if (!is_http && found == version.protocols().end()) {
    return R"(which no module has; set protocol = "http", or the name given to app.commands, )"
           "app.sockets or app.datagrams";
  }
  if (listener.udp != (!is_http && found->second.take_datagram)) {
    return listener.udp ? "which is not for datagrams; remove udp" : "which needs udp = true";
  }
  const std::optional<RouteBy>& by = listener.route_by;
  if (by && by->source != RouteBy::Source::address &&
      !(by->is_for_http() ? is_http : !is_http && found->second.make_codec)) {
    return "which its route_by does not fit: path, header and cookie are for HTTP, and field and "
           "key for app.commands";
  }
  return nullptr;
}

}  // namespace

void check_protocols(const Version& version, const std::vector<Listener>& listeners,
                     const reflect::Document& document) {
  for (const Listener& listener : listeners) {
    if (const char* fault = find_fault(version, listener)) {
      throw Error(Code::invalid_argument,
                  fmt::format(R"({}: the listener {} has the protocol "{}", {})",
                              document.where(listener.key("listen")),
                              listener.name.empty() ? "at the top level" : listener.name,
                              *listener.protocol, fault));
    }
  }
  const auto has_listener = [&](const std::string& protocol) {
    return std::ranges::any_of(listeners,
                               [&](const Listener& each) { return each.protocol == protocol; });
  };
  const auto is_http = [](const Cmd& cmd) {
    return cmd.protocol == "http" || cmd.protocol == "grpc";
  };
  if (std::ranges::any_of(version.cmds(), is_http) && !has_listener("http")) {
    throw Error(
        Code::invalid_argument,
        document.where("listen") + R"(: the HTTP routes have no listener; add listen = "8080")");
  }
  for (const auto& [name, protocol] : version.protocols()) {
    if (!has_listener(name)) {
      throw Error(Code::invalid_argument,
                  fmt::format(R"({0}: the protocol {1} has no listener; add [listener.{1}] with )"
                              R"(listen = "9000", which a running service needs a restart for)",
                              document.where("listener"), name));
    }
  }
}

}  // namespace gyre::node
