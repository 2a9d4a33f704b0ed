#include "http/server.hpp"

#include "app/version.hpp"
#include "http/conversation.hpp"
#include "http/http2_service.hpp"
#include "http/stream_exchange.hpp"

namespace gyre::http {
namespace {

// A client that has only just connected has its request on the way, and would not send it again.
constexpr Duration grace_for_first_request{500};

constexpr metrics::Definition replies{metrics::Kind::counter,
                                      "gyre_http_replies_total",
                                      "HTTP replies, those to no route and to shed requests too.",
                                      {"status"}};

// Nothing if it is too soon to tell. Over TLS, only ALPN may choose it (RFC 9113 3.2, 3.3).
std::optional<bool> speaks_http2(const net::Connection& connection, std::string_view input) {
  constexpr std::string_view preface = "PRI ";
  if (const std::optional<net::TlsInfo> tls = net::tls_info_of(connection)) {
    return tls->alpn == "h2";
  }
  if (input.size() < preface.size() && preface.starts_with(input)) {
    return std::nullopt;
  }
  return input.starts_with(preface);
}

}  // namespace

Server::Server(Loop& loop, net::QueueGauge& gauge) : loop_(loop), gauge_(gauge) {
  std::ranges::transform(
      std::array{"1xx", "2xx", "3xx", "4xx", "5xx"}, replies_.begin(),
      [&](const char* status) { return metrics::series(loop, replies, {status}); });
}

Server::~Server() {
  while (Conversation* conversation = conversations_.pop_front()) {
    delete conversation;
  }
  while (StreamExchange* exchange = exchanges_.pop_front()) {
    delete exchange;
  }
}

Erased Server::prepare(Version& version) {
  Router router;
  for (const Cmd& cmd : version.cmds()) {
    if (cmd.protocol == "http") {
      router.add(Route(cmd));
    }
  }
  return Erased(new Router(std::move(router)));
}

void Server::commit(Version& version, void* prepared) {
  version_ = &version;
  router_ = static_cast<const Router*>(prepared);
  sockets_.commit(version);
}

void Server::attach(net::Connection& connection, const Terms& terms) {
  if (terms.route_by && terms.route_by->is_for_http()) {
    route_by_[connection.listener] = &*terms.route_by;
  }
  rest(connection, true);
}

void Server::rest(net::Connection& connection, bool has_answered) {
  connection.set_protocol(*this);
  if (connection.should_move()) [[unlikely]] {
    on_shutdown(connection);
  } else if (has_answered) {
    connection.set_timeout(limits_.idle_timeout);
  }
}

void Server::on_shutdown(net::Connection& connection) {
  if (connection.should_move()) {
    // Not by the timeout alone, which a busy client would keep putting off.
    connection.pause_input();
    connection.set_timeout(Duration::zero());
  } else if (connection.has_been_served() && !connection.has_unread()) {
    connection.close();
  } else {
    connection.set_timeout(grace_for_first_request);
  }
}

void Server::on_timeout(net::Connection& connection) {
  if (!connection.should_move()) {
    connection.close();
  } else if (connection.can_leave()) {
    connection.move_to(std::nullopt);
  } else {
    connection.set_timeout(Duration(1));
  }
}

std::size_t Server::on_input(net::Connection& connection, std::span<char> bytes) {
  if (!connection.has_been_served()) [[unlikely]] {
    const std::optional<bool> is_http2 = speaks_http2(connection, {bytes.data(), bytes.size()});
    if (is_http2 != false) {
      return is_http2 ? (new Http2Service(*this, connection))->on_input(connection, bytes) : 0;
    }
  }
  auto* conversation = new Conversation(*this, connection);
  conversations_.push_back(*conversation);
  return conversation->on_input(connection, bytes);
}

void Server::serve(Http2Stream::Handle stream) {
  StreamExchange* exchange = claim_stream ? claim_stream(stream) : nullptr;
  if (exchange == nullptr) {
    exchange = new StreamExchange(*this, std::move(stream));
  }
  exchanges_.push_back(*exchange);
  exchange->begin();
}

void Server::renew_date() {
  const auto now = WallClock::now();
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  encoder_.set_date(std::chrono::system_clock::to_time_t(second));
  date_expiry_ = loop_.now() + (second + std::chrono::seconds(1) - now);
}

}  // namespace gyre::http
