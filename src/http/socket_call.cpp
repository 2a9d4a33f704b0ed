#include "http/socket_call.hpp"

#include <gyre/reflect/json.hpp>

#include "core/presence.hpp"
#include "http/envelope.hpp"
#include "http/peer.hpp"

namespace gyre::http {
namespace {

using Role = WebSocket::Role;

SocketExchange& own(Exchange& exchange) {
  return static_cast<SocketExchange&>(exchange);
}

}  // namespace

void SocketExchange::run() {
  try {
    const Presence presence(run_.activity());
    cmd_.run(cmd_.callable, *this);
  } catch (...) {
    fail(std::current_exception());
  }
}

void SocketExchange::read_input(const reflect::Type& type, void* object) {
  reflect::read_json(type, object,
                     input.data.empty() && role_ != Role::message ? "{}" : input.data);
}

void SocketExchange::answer(std::string_view json) const {
  if (!id_.empty()) {
    peer.send(Opcode::text, write_answer(id_, json).view());
  }
}

// Only a message has a reply, which for an event is sent only if it has an id.
void SocketExchange::reply_value(const reflect::Type& type, const void* value) {
  if (role_ == Role::message || !id_.empty()) {
    Buffer json;
    reflect::write_json(type, value, json);
    role_ == Role::message ? peer.send(Opcode::text, json.view()) : answer(json.view());
  }
}

void SocketExchange::reply_text(std::string_view text) {
  if (role_ == Role::message) {
    RawMessage{text}.send_to(*this);
  } else {
    answer(to_json(std::string(text)));
  }
}

void SocketExchange::reply_absent() {
  answer("null");
}

void SocketExchange::fail(const std::exception_ptr& exception) {
  const Error error = to_error(exception);
  run_.count_failure(error);
  const bool is_shown = is_client_fault(error.code());
  if (!is_shown || role_ == Role::close) {
    run_.log_failure(error);
  }
  if (role_ == Role::event) {
    peer.send(Opcode::text, write_failure(id_, error).view());
  } else {
    peer.close(is_shown ? close_code::policy : close_code::internal_error,
               is_shown ? error.message() : name_of(error.code()));
  }
}

SocketCall::SocketCall(Loop& loop, Peer& its_peer, const Cmd& cmd, Role role, RawMessage message,
                       std::string_view id)
    : Context(loop),
      SocketExchange(its_peer, cmd, role, message, {}, inherited().activity),
      kept_(id) {
  kept_.append(message.data);
  id_ = kept_.view().substr(0, id.size());
  input.data = kept_.view().substr(id.size());
}

void SocketCall::begin(Duration usual_timeout) {
  cmd_.version->engage(engagement_);
  set_deadline(later(loop().now(), cmd_.options.timeout.value_or(usual_timeout)));
  step_ = cmd_.start(cmd_.callable, *this);
  start_now(step_.frame());
}

void SocketCall::on_finished() {
  if (step_.frame().error) {
    fail(step_.frame().error);
  }
  peer.on_call_finished();
}

RawMessage RawMessage::from(Exchange& exchange) {
  return own(exchange).input;
}

// What has come in has been checked already.
void RawMessage::send_to(Exchange& exchange) const {
  const RawMessage& input = own(exchange).input;
  const bool is_echo = is_text && input.is_text && data.data() == input.data.data() &&
                       data.size() == input.data.size();
  own(exchange).peer.send(is_echo ? Opcode::text : checked_opcode(*this), data);
}

AnySocket::AnySocket(Exchange& exchange) : peer_(&own(exchange).peer) {}

void* AnySocket::state() const {
  return peer_->state();
}

void AnySocket::send(RawMessage message) const {
  peer_->send(checked_opcode(message), message.data);
}

void AnySocket::emit_value(std::string_view event, const reflect::Type& type,
                           const void* value) const {
  peer_->send(Opcode::text, write_event(event, type, value).view());
}

void AnySocket::close(int code, std::string_view reason) const {
  peer_->close(checked_code(code), reason);
}

Step<Joined> AnySocket::subscribe(const AnyTopicKey& key, std::optional<std::string> since) const {
  return peer_->subscribe(key, std::move(since));
}

bool AnySocket::unsubscribe(const AnyTopicKey& key) const {
  return peer_->unsubscribe(key);
}

}  // namespace gyre::http
