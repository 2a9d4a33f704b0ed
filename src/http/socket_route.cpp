// Lists a WebSocket route, and answers its opening handshake (RFC 6455, section 4.2).

#include "http/socket_route.hpp"

#include <fmt/core.h>

#include "app/version.hpp"
#include "http/deflate.hpp"
#include "http/heir.hpp"
#include "http/http_exchange.hpp"
#include "http/server.hpp"
#include "http/syntax.hpp"
#include "reflect/base64.hpp"

namespace gyre::http {
namespace {

constexpr std::uint64_t largest_message = std::uint64_t{1} << 30;

// Those of every header with that name.
std::vector<std::string_view> elements_of(const HttpExchange& exchange, std::string_view name) {
  std::vector<std::string_view> elements;
  for (auto [each, rest] : exchange.headers()) {
    while (equals_ignoring_case(each, name) && !rest.empty()) {
      elements.push_back(trim(take_until(rest, ',')));
    }
  }
  return elements;
}

bool lists(const HttpExchange& exchange, std::string_view name, std::string_view token) {
  return std::ranges::any_of(elements_of(exchange, name), [&](std::string_view each) {
    return equals_ignoring_case(each, token);
  });
}

// A browser sends cookies with any site's WebSocket, and only this tells whose it is (10.2).
bool is_origin_allowed(const HttpExchange& exchange, const WebSocketOptions& options) {
  const std::optional<std::string_view> origin = exchange.header("origin");
  if (!origin) {
    return true;
  }
  const std::size_t divide = origin->find("://");
  return (divide != std::string_view::npos &&
          equals_ignoring_case(origin->substr(divide + 3), exchange.header("host").value_or(""))) ||
         std::ranges::any_of(options.origins, [&](const std::string& each) {
           return each == "*" || equals_ignoring_case(each, *origin);
         });
}

class NewSocket final : public Heir {
 public:
  NewSocket(const SocketRoute& route, Erased state, Deflation deflation)
      : pin_(route.version.pin()), route_(route), state_(std::move(state)), deflation_(deflation) {}

  void inherit(Server& server, net::Connection& connection) override {
    server.sockets().open(connection, route_, std::move(state_), deflation_);
  }

 private:
  Pin pin_;
  const SocketRoute& route_;
  Erased state_;
  Deflation deflation_;
};

Deflation choose_deflation(const HttpExchange& exchange, std::vector<Header>& headers) {
  for (const std::string_view offer : elements_of(exchange, "sec-websocket-extensions")) {
    if (const std::optional<DeflateTerms> terms = DeflateTerms::parse(offer, true)) {
      headers.push_back(
          {"Sec-WebSocket-Extensions",
           fmt::format("permessage-deflate; server_no_context_takeover{}{}",
                       terms->peer_keeps_context ? "" : "; client_no_context_takeover",
                       terms->names_own_window ? "; server_max_window_bits=15" : "")});
      return terms->peer_keeps_context ? Deflation::with_context : Deflation::without_context;
    }
  }
  return Deflation::none;
}

}  // namespace

WebSocket::WebSocket(Version& version, std::string path, const detail::StateType& state,
                     WebSocketOptions options)
    : version_(&version) {
  const std::string table = fmt::format(R"(websocket."{}")", path);
  version.document().read(table, reflect::type_of<WebSocketOptions>(), &options);
  if (options.heartbeat <= Duration::zero() || options.max_message.bytes > largest_message ||
      !std::ranges::all_of(options.subprotocols, is_token)) {
    throw Error(
        Code::invalid_argument,
        fmt::format("{}: the WebSocket {} needs a heartbeat above 0, a max_message of 1GiB at "
                    "most, and subprotocols that are single words",
                    version.document().where(table), path));
  }
  const auto [entry, is_new] =
      version.part<SocketRoutes>().try_emplace(path, version, path, state, std::move(options));
  if (!is_new) {
    throw Error(Code::internal, fmt::format("the WebSocket {} is listed twice", path));
  }
  route_ = &entry->second;
  version.add_passing_state("WebSocket " + path, *state.type.state);
}

void WebSocket::own(Erased object) {
  version_->keep(std::move(object));
}

void*& WebSocket::object_of(const std::string_view* type) {
  return route_->objects[type];
}

void WebSocket::add_cmd(Role role, std::string_view event, Cmd cmd) {
  constexpr std::string_view names[] = {"", "on_message", "on_open", "on_close"};
  cmd.protocol = "websocket";
  cmd.route = fmt::format("{} {}{}", route_->path, event, names[std::to_underlying(role)]);
  cmd.version = version_;
  const auto refuse = [&](std::string_view problem) {
    throw Error(Code::internal, fmt::format("the WebSocket's Cmd {} {}", cmd.route, problem));
  };
  if (std::ranges::any_of(cmd.families, [](auto family) { return family != "websocket"; })) {
    refuse("takes or returns a type that is not for WebSockets");
  }
  if (std::ranges::any_of(cmd.wants,
                          [&](auto* wanted) { return wanted != route_->state.identity; })) {
    refuse(fmt::format("has to take a gyre::Socket<{}>, which is what the route accepts",
                       *route_->state.identity));
  }
  if (route_->find(role, event) != nullptr) {
    refuse("is listed twice");
  }
  if (role == Role::event ? route_->is_raw() : role == Role::message && !route_->events.empty()) {
    refuse("cannot be listed: a route has either events or on_message");
  }
  version_->note_route("websocket " + cmd.route);
  if (role == Role::event) {
    route_->events.emplace(event, std::move(cmd));
  } else {
    route_->hooks[std::to_underlying(role)] = std::move(cmd);
  }
}

std::optional<Response> detail::Refuser::operator()(Request request) const {
  const HttpExchange& exchange = HttpExchange::of(request);
  const Head& head = exchange.head();
  if (!lists(exchange, "upgrade", "websocket") ||
      exchange.header("sec-websocket-version") != "13") {
    return Response{.status = 426,
                    .headers = {{"Upgrade", "websocket"}, {"Sec-WebSocket-Version", "13"}},
                    .body = "This is a WebSocket, of version 13."};
  }
  const auto nonce = reflect::decode_base64(exchange.header("sec-websocket-key").value_or(""));
  if (head.method != "GET" || head.is_http_1_0 || head.has_body() || !nonce ||
      nonce->size() != 16 || !lists(exchange, "connection", "upgrade")) {
    throw Error(Code::invalid_argument, "the WebSocket handshake is malformed");
  }
  if (!is_origin_allowed(exchange, route->options)) {
    throw Error(Code::permission_denied, "pages of this origin may not use the WebSocket");
  }
  return std::nullopt;
}

void detail::Opening::send_to(Exchange& erased) const {
  HttpExchange& exchange = HttpExchange::of(erased);
  std::vector<Header> headers{
      {"Upgrade", "websocket"},
      {"Connection", "Upgrade"},
      {"Sec-WebSocket-Accept", accept_key(*exchange.header("sec-websocket-key"))}};
  const std::vector<std::string>& known = route->options.subprotocols;
  const auto chosen =
      std::ranges::find_first_of(known, elements_of(exchange, "sec-websocket-protocol"));
  if (chosen != known.end()) {
    headers.push_back({"Sec-WebSocket-Protocol", *chosen});
  }
  const Deflation deflation =
      route->options.compression ? choose_deflation(exchange, headers) : Deflation::none;
  exchange.hand_over({.status = 101, .headers = headers},
                     std::make_unique<NewSocket>(*route, std::move(state), deflation));
}

}  // namespace gyre::http
