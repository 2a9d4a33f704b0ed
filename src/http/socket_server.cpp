#include "http/socket_server.hpp"

#include <gyre/reflect/json.hpp>

#include "app/runtime.hpp"
#include "app/version.hpp"
#include "http/peer.hpp"
#include "reflect/json_string.hpp"

namespace gyre::http {
namespace {

constexpr std::size_t largest_for_user = std::size_t{16} << 20;

// A notice's payload is an opcode, two bytes of close code, and the message or the reason.
constexpr std::size_t order_size = 3;

Step<> tell_users(Runtime& runtime, std::string user, std::string order) {
  co_await runtime.tell_all({Notice::Kind::for_user, user, order});
}

Step<> give_order(Version* version, std::string_view user, Opcode opcode, int code,
                  std::string_view body) {
  if (body.size() > largest_for_user || user.size() > max_key_size) {
    throw Error(Code::too_large, "a message for a user is larger than 16 MiB");
  }
  std::string order{static_cast<char>(opcode), static_cast<char>(code >> 8),
                    static_cast<char>(code)};
  order += body;
  Step<> step = tell_users(gyre::detail::injected(version, "http::Users").runtime(),
                           std::string(user), std::move(order));
  step.frame().starts_when_cancelled = true;
  return step;
}

}  // namespace

net::Protocol& Gate::Resting::wake(net::Connection& connection) const {
  return *new Peer(*gate, connection, deflation, was_pinged);
}

Gate::Gate(SocketServer& owner) : server(owner) {
  for (const Deflation deflation :
       {Deflation::none, Deflation::without_context, Deflation::with_context}) {
    for (const bool was_pinged : {false, true}) {
      Resting& each = resting[std::to_underlying(deflation)][was_pinged];
      each.gate = this;
      each.deflation = deflation;
      each.was_pinged = was_pinged;
    }
  }
}

SocketServer::~SocketServer() {
  peers_.splice(unswept_);
  while (Peer* peer = peers_.pop_front()) {
    delete peer;
  }
}

void SocketServer::commit(Version& version) {
  for (auto& [path, gate] : gates_) {
    gate.route = nullptr;
  }
  for (const auto& [path, route] : version.part<SocketRoutes>()) {
    Gate& gate = gates_.try_emplace(path, *this).first->second;
    gate.route = &route;
    gate.options = route.options;
    gate.is_raw = route.is_raw();
  }
  unswept_.splice(peers_);
  loop_.post_next_turn(*this);
}

void SocketServer::on_turn() {
  const TimePoint end = loop_.read_clock() + std::chrono::microseconds(250);
  while (!unswept_.empty() && loop_.read_clock() < end) {
    Peer& peer = unswept_.front();
    peers_.push_back(peer);
    peer.leave_old_code();
  }
  if (!unswept_.empty()) {
    loop_.post_next_turn(*this);
  }
}

void SocketServer::open(net::Connection& connection, const SocketRoute& route, Erased state,
                        Deflation deflation) {
  (new Peer(gates_.find(route.path)->second, connection, deflation, false))
      ->open(route, std::move(state));
}

void SocketServer::add(Peer& peer) {
  peers_.push_back(peer);
}

void SocketServer::add_user(Peer& peer, const std::string& user) {
  users_[user].push_back(peer);
}

void SocketServer::remove_user(Peer& peer, const std::string& user) {
  peer.Link<OfUser>::unlink();
  if (const auto found = users_.find(user); found->second.empty()) {
    users_.erase(found);
  }
}

void SocketServer::take(const Notice& notice) {
  const auto found = users_.find(notice.name);
  if (found == users_.end() || notice.payload.size() < order_size) {
    return;
  }
  const auto opcode = static_cast<Opcode>(notice.payload[0]);
  const int code = (static_cast<std::uint8_t>(notice.payload[1]) << 8) |
                   static_cast<std::uint8_t>(notice.payload[2]);
  for (Peer& peer : found->second) {
    if (opcode == Opcode::close) {
      peer.close(code, notice.payload.substr(order_size));
    } else {
      peer.send(opcode, notice.payload.substr(order_size));
    }
  }
}

Buffer write_event(std::string_view event, const reflect::Type& type, const void* value) {
  Buffer json(R"({"event":)");
  reflect::write_json_text(event, json);
  json.append(R"(,"data":)");
  reflect::write_json(type, value, json);
  json.push_back('}');
  return json;
}

Users Users::inject(const Injection& injection) {
  Users users;
  users.version_ = &injection.version;
  return users;
}

Step<> Users::send(std::string_view user, RawMessage message) const {
  return give_order(version_, user, checked_opcode(message), 0, message.data);
}

Step<> Users::emit_value(std::string_view user, std::string_view event, const reflect::Type& type,
                         const void* value) const {
  return give_order(version_, user, Opcode::text, 0, write_event(event, type, value).view());
}

Step<> Users::disconnect(std::string_view user, int code, std::string_view reason) const {
  return give_order(version_, user, Opcode::close, checked_code(code), reason);
}

}  // namespace gyre::http
