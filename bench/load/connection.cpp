#include "load/connection.hpp"

#include <stdexcept>

namespace bench {

void Connection::begin(std::size_t count) {
  if (!transport_) {
    transport_.emplace(conversation_.route);
  }
  tickets_.resize(count);
  for (std::size_t& ticket : tickets_) {
    ticket = conversation_.script.write_request(unsent_);
  }
  answered_ = 0;
  state_ = State::sending;
  send_requests();
}

bool Connection::advance() {
  if (state_ == State::sending) {
    send_requests();
  }
  if (state_ == State::receiving) {
    receive_replies();
  }
  if (state_ == State::awaiting_close) {
    await_close();
  }
  return state_ == State::idle;
}

void Connection::check_quiet() {
  if (transport_ && read()) {
    throw std::runtime_error("the server closed or wrote to an idle connection");
  }
}

void Connection::send_requests() {
  unsent_.erase(0, transport_->write(unsent_));
  if (unsent_.empty()) {
    state_ = State::receiving;
  }
}

void Connection::receive_replies() {
  const std::optional<std::string_view> received = read();
  if (!received) {
    return;
  }
  if (received->empty()) {
    throw std::runtime_error("the server closed a connection before it had answered");
  }
  std::string_view input = partial_reply_.empty() ? *received : partial_reply_.append(*received);
  for (; answered_ < tickets_.size(); ++answered_) {
    if (!take_reply(input)) {
      partial_reply_ = std::string(input);
      return;
    }
  }
  if (!input.empty()) {
    throw std::runtime_error("the server sent more than the replies that were due");
  }
  partial_reply_.clear();
  state_ = conversation_.reconnects ? State::awaiting_close : State::idle;
}

bool Connection::take_reply(std::string_view& input) {
  if (conversation_.download_size > 0) {
    return download_.take(input, conversation_.download_size);
  }
  const std::optional<std::string_view> body = conversation_.reader.take(input);
  if (body) {
    conversation_.script.check_reply(tickets_[answered_], *body);
  }
  return body.has_value();
}

void Connection::await_close() {
  const std::optional<std::string_view> received = read();
  if (!received) {
    return;
  }
  if (!received->empty()) {
    throw std::runtime_error("the server sent more after its last reply, instead of closing");
  }
  transport_.reset();
  state_ = State::idle;
}

std::optional<std::string_view> Connection::read() {
  return transport_->read(conversation_.scratch);
}

}  // namespace bench
