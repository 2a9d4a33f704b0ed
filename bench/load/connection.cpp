#include "load/connection.hpp"

#include <stdexcept>

namespace bench {

void Connection::begin(std::size_t count) {
  if (!socket_.is_open()) {
    open();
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
  if (socket_.is_open() && read()) {
    throw std::runtime_error("the server closed or wrote to an idle connection");
  }
}

void Connection::open() {
  socket_ = open_tcp_socket();
  // Closing with a reset leaves neither end in TIME_WAIT, where it would use up the ephemeral
  // ports and slow whichever server is measured next.
  set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  const LoopbackAddress& server = conversation_.server;
  const int result = connect(socket_.number(), server.data(), server.size());
  if (result < 0 && errno != EINPROGRESS) {
    checked(result, "connect");
  }
}

void Connection::send_requests() {
  const ssize_t sent = send(socket_.number(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) {
    return;
  }
  unsent_.erase(0, checked(sent, "send"));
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
  while (answered_ < tickets_.size()) {
    const std::optional<std::string_view> body = conversation_.reader.take(input);
    if (!body) {
      partial_reply_ = std::string(input);
      return;
    }
    conversation_.script.check_reply(tickets_[answered_++], *body);
  }
  if (!input.empty()) {
    throw std::runtime_error("the server sent more than the replies that were due");
  }
  partial_reply_.clear();
  state_ = conversation_.reconnects ? State::awaiting_close : State::idle;
}

void Connection::await_close() {
  const std::optional<std::string_view> received = read();
  if (!received) {
    return;
  }
  if (!received->empty()) {
    throw std::runtime_error("the server sent more after its last reply, instead of closing");
  }
  socket_ = Descriptor();
  state_ = State::idle;
}

std::optional<std::string_view> Connection::read() {
  std::vector<char>& scratch = conversation_.scratch;
  const ssize_t size = recv(socket_.number(), scratch.data(), scratch.size(), 0);
  if (size < 0 && errno == EAGAIN) {
    return std::nullopt;
  }
  return std::string_view(scratch.data(), checked(size, "recv"));
}

}  // namespace bench
