#include "http/peer.hpp"

#include <fmt/core.h>

#include <cerrno>

#include <gyre/observe/log.hpp>
#include <gyre/reflect/json.hpp>

#include "app/version.hpp"
#include "http/envelope.hpp"
#include "http/socket_call.hpp"
#include "reflect/json_string.hpp"
#include "reflect/state.hpp"

namespace gyre::http {

using Role = WebSocket::Role;

constexpr std::size_t usual_burst = 2000;

class Peer::Listener final : public Subscriber {
 public:
  explicit Listener(Peer& peer) : peer_(peer) {}

 private:
  void on_delivery(const Delivery& delivery) override { peer_.deliver(delivery); }
  bool is_congested() const override {
    const net::Connection* connection = peer_.connection_;
    return connection == nullptr || connection->is_congested() ||
           2 * connection->unsent() > peer_.gate_.options.max_backlog.bytes;
  }

  Peer& peer_;
};

struct Peer::Belongings {
  /// The state is an object of this route's code, which the pin keeps loaded.
  Pin pin;
  const SocketRoute* route = nullptr;
  Erased state;
  /// The members of its JSON that the present code has no fields for.
  std::string unknown;
  std::optional<std::string> user;
  std::map<std::pair<std::string, std::string>, Listener> listeners;
  std::unique_ptr<Closing> closing;
};

Opcode checked_opcode(RawMessage message) {
  if (message.is_text && !reflect::is_utf8(message.data)) {
    throw Error(Code::internal, "a WebSocket's text is not UTF-8; send it with is_text = false");
  }
  return message.is_text ? Opcode::text : Opcode::binary;
}

int checked_code(int code) {
  if (!is_sendable(code)) {
    throw Error(Code::internal, fmt::format("a WebSocket cannot be closed with the code {}", code));
  }
  return code;
}

Peer::Peer(Gate& gate, net::Connection& connection, Deflation deflation, bool was_pinged)
    : gate_(gate),
      connection_(&connection),
      deflation_(deflation),
      was_pinged_(was_pinged),
      decoder_({true, gate.options.max_message.bytes, deflation != Deflation::none,
                deflation == Deflation::with_context}) {
  connection.set_protocol(*this);
  gate.server.add(*this);
}

Peer::~Peer() {
  call_.reset();
  if (belongings_ && belongings_->user) {
    gate_.server.remove_user(*this, *belongings_->user);
  }
}

Peer::Belongings& Peer::belongings() {
  belongings_ = belongings_ ? std::move(belongings_) : std::make_unique<Belongings>();
  return *belongings_;
}

void* Peer::state() const {
  static NoState none;
  return belongings_ && belongings_->state ? belongings_->state.get() : &none;
}

void Peer::open(const SocketRoute& route, Erased state) {
  connection_->set_timeout(gate_.options.heartbeat);
  if (route.has_state()) {
    Belongings& own = belongings();
    own.pin = route.version.pin();
    own.route = &route;
    own.state = std::move(state);
    own.user = route.state.user_in(own.state.get());
    if (own.user) {
      gate_.server.add_user(*this, *own.user);
    }
  }
  const SocketRoute* present = present_route();
  if (const Cmd* cmd = present != nullptr ? present->find(Role::open) : nullptr) {
    run(*cmd, Role::open, {});
  }
  settle();
}

// Gives null, and closes the socket, if no code can serve it.
const SocketRoute* Peer::present_route() {
  const SocketRoute* route = gate_.route;
  const SocketRoute* own = belongings_ ? belongings_->route : nullptr;
  if (route == nullptr) {
    close(close_code::going_away, "the route has been removed");
    return nullptr;
  }
  if (own == route || (own == nullptr && !route->has_state())) [[likely]] {
    return route;
  }
  try {
    Belongings& kept = belongings();
    const Injection injection{.version = route->version};
    if (own != nullptr) {
      const StateVersion& old = *own->state.type.state;
      Buffer json;
      reflect::write_state(*old.type, kept.state.get(), json, kept.unknown);
      kept.state = open_state(route->state.type, {old.number, std::string(json.view())}, injection,
                              kept.unknown);
    } else {
      // It was let in by code that asked for nothing.
      throw Error(Code::conflict, "the route has gained a state");
    }
    kept.route = route;
    kept.pin = route->version.pin();
    return route;
  } catch (...) {
    log::warning("closing a WebSocket whose state cannot pass to the new code",
                 {{"route", route->path}, {"error", to_error(std::current_exception()).message()}});
    close(close_code::try_again, "connect again");
    has_told_of_end_ = true;
    return nullptr;
  }
}

void Peer::leave_old_code() {
  if (!call_) {
    present_route();
  }
}

std::size_t Peer::on_input(net::Connection& connection, std::span<char> bytes) {
  was_pinged_ = false;
  connection.set_timeout(gate_.options.heartbeat);
  is_nested_ = true;
  const std::size_t used =
      net::pump(connection, decoder_, bytes,
                [this, &connection](const SocketMessage& message, std::size_t /*left*/) {
                  take(message);
                  // A client that does not read its replies is not read either.
                  if (connection_ != nullptr && (call_ || connection.is_congested())) {
                    connection.pause_input();
                  }
                });
  is_nested_ = false;
  const bool is_closing = connection_ == nullptr;
  settle();
  return is_closing ? bytes.size() : used;
}

void Peer::take(const SocketMessage& message) {
  if (connection_ == nullptr || message.opcode == Opcode::pong) {
    return;
  }
  if (message.opcode == Opcode::close) {
    note_end(message.code, message.payload);
    close(message.code, message.is_fault ? message.payload : "");
  } else if (message.opcode == Opcode::ping) {
    write_frame(connection_->output(), Opcode::pong, message.payload);
  } else if (const SocketRoute* route = present_route()) {
    if (const Cmd* cmd = route->find(Role::message)) {
      run(*cmd, Role::message, {message.payload, message.opcode == Opcode::text});
    } else {
      take_envelope(message);
    }
  }
}

void Peer::take_envelope(const SocketMessage& message) {
  Envelope envelope;
  try {
    envelope.read(message.payload);
    const Cmd* cmd = gate_.route->find(Role::event, envelope.event);
    if (cmd == nullptr) {
      throw Error(Code::not_found, "there is no such event");
    }
    if (message.payload.size() > cmd->options.max_body.value_or(SIZE_MAX)) {
      throw Error(Code::too_large, "the message is too large");
    }
    run(*cmd, Role::event, {envelope.data}, envelope.id);
  } catch (const Error& error) {
    send(Opcode::text, write_failure(envelope.id, error).view());
  }
}

void Peer::run(const Cmd& cmd, Role role, RawMessage input, std::string_view id) {
  if (cmd.run != nullptr) [[likely]] {
    Activity activity;
    SocketExchange(*this, cmd, role, input, id, activity).run();
    return;
  }
  const bool was_nested = std::exchange(is_nested_, true);
  call_ = std::make_unique<SocketCall>(gate_.server.loop(), *this, cmd, role, input, id);
  call_->begin(gate_.server.request_timeout());
  is_nested_ = was_nested;
  if (call_ && connection_ != nullptr) {
    connection_->pause_input();
  }
}

void Peer::on_call_finished() {
  call_.reset();
  if (is_nested_) {
    return;
  }
  leave_old_code();
  if (connection_ != nullptr) {
    connection_->set_timeout(gate_.options.heartbeat);
    connection_->resume_input();
  }
  settle();
}

void Peer::on_drained(net::Connection& connection) {
  if (!call_) {
    connection.resume_input();
    settle();
  }
}

bool Peer::has_room() {
  if (connection_ != nullptr && connection_->unsent() >= gate_.options.max_backlog.bytes)
      [[unlikely]] {
    close(close_code::try_again, "too slow: the backlog is full");
  }
  return connection_ != nullptr;
}

void Peer::send(Opcode opcode, std::string_view payload) {
  if (has_room()) {
    write_frame(connection_->output(), opcode, payload, style());
  }
}

void Peer::deliver(const Delivery& delivery) {
  if (gate_.is_raw && delivery.kind != Delivery::Kind::message) [[unlikely]] {
    if (delivery.kind == Delivery::Kind::gap) {
      close(close_code::try_again, "messages have been missed");
    }
    return;
  }
  if (!has_room()) {
    return;
  }
  Buffer& frame = delivery.encoded[(gate_.is_raw ? Delivery::raw : Delivery::envelope) +
                                   (style().is_deflated ? 1 : 0)];
  if (frame.empty() && gate_.is_raw) {
    write_frame(frame,
                delivery.form == gyre::detail::Post::Form::binary ? Opcode::binary : Opcode::text,
                delivery.body, style());
  } else if (frame.empty()) {
    write_frame(frame, Opcode::text, write_delivery(delivery).view(), style());
  }
  Buffer& output = connection_->output();
  // Messages come in bursts, and moving each socket's output as it grows costs more than writing
  // it.
  if (output.empty()) {
    output.prepare(usual_burst);
  }
  output.append(frame.view());
}

Step<Joined> Peer::subscribe(AnyTopicKey key, std::optional<std::string> since) {
  Belongings& own = belongings();
  const TopicDefinition& topic = key.topic();
  unsubscribe(key);
  if (own.listeners.size() >= gate_.options.max_subscriptions) {
    throw Error(Code::rate_limited,
                fmt::format("a socket has {} subscriptions at most", own.listeners.size()));
  }
  // It joins the others only when it is done, so that nothing else can destroy it meanwhile.
  decltype(own.listeners) fresh;
  Listener& listener = fresh.try_emplace({topic.plan.name, key.key()}, *this).first->second;
  Joined joined = co_await listener.subscribe(topic.version.runtime(), topic.plan, key.key(),
                                              std::move(since), own.user);
  own.listeners.merge(fresh);
  co_return joined;
}

bool Peer::unsubscribe(const AnyTopicKey& key) {
  return belongings_ && belongings_->listeners.erase({key.topic().plan.name, key.key()}) > 0;
}

void Peer::note_end(int code, std::string_view reason) {
  if (!belongings().closing) {
    belongings_->closing = std::make_unique<Closing>(code, std::string(reason));
  }
  gate_.server.loop().post(*this);
}

// The client's own Close is not waited for, only discarded, so a server never holds one open.
void Peer::close(int code, std::string_view reason) {
  if (net::Connection* connection = std::exchange(connection_, nullptr)) {
    note_end(code, reason);
    write_close(connection->output(), code, reason);
    connection->linger();
  }
}

void Peer::on_input_ended(net::Connection& connection) {
  connection.linger();
  connection.close();
  on_closed(connection, 0);
}

void Peer::on_timeout(net::Connection& connection) {
  connection.set_timeout(gate_.options.heartbeat);
  if (call_) {
    return;
  }
  if (std::exchange(was_pinged_, true)) {
    connection.abort(ETIMEDOUT);
    return;
  }
  write_frame(connection.output(), Opcode::ping, {});
  leave_old_code();
  settle();
}

void Peer::on_shutdown(net::Connection& /*connection*/) {
  gate_.server.loop().post(*this);
}

void Peer::on_closed(net::Connection& /*connection*/, int /*error*/) {
  connection_ = nullptr;
  note_end(close_code::abnormal, {});
}

// May end it.
void Peer::settle() {
  if (is_nested_ || call_) {
    return;
  }
  if (connection_ != nullptr && connection_->is_shutting_down()) {
    close(close_code::going_away, "the server is stopping");
  }
  if (connection_ != nullptr) {
    const bool keeps_nothing =
        decoder_.rest() &&
        (!belongings_ || (!belongings_->state && belongings_->listeners.empty()));
    if (keeps_nothing && !connection_->is_congested() && connection_->is_open() &&
        !connection_->is_paused()) {
      connection_->set_protocol(gate_.resting[std::to_underlying(deflation_)][was_pinged_]);
      delete this;
    }
    return;
  }
  belongings_->listeners.clear();
  const SocketRoute* route = has_told_of_end_ ? nullptr : present_route();
  has_told_of_end_ = true;
  if (const Cmd* cmd = route != nullptr ? route->find(Role::close) : nullptr) {
    Buffer json;
    reflect::write_state(reflect::type_of<Closing>(), belongings_->closing.get(), json);
    run(*cmd, Role::close, {json.view()});
  }
  if (!call_) {
    delete this;
  }
}

}  // namespace gyre::http
