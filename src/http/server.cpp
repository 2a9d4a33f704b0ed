#include "http/server.hpp"

#include "http/conversation.hpp"

namespace gyre::http {
namespace {

// A client that has only just connected has its request on the way, and would not send it again.
constexpr Duration grace_for_first_request{500};

}  // namespace

Server::~Server() {
  while (Conversation* conversation = conversations_.pop_front()) {
    delete conversation;
  }
}

void Server::attach(net::Connection& connection, const Terms& /*terms*/) {
  connection.set_protocol(*this);
  connection.set_timeout(limits_.idle_timeout);
}

void Server::on_shutdown(net::Connection& connection) {
  if (connection.has_been_served() && !connection.has_unread()) {
    connection.close();
  } else {
    connection.set_timeout(grace_for_first_request);
  }
}

std::size_t Server::on_input(net::Connection& connection, std::span<char> bytes) {
  auto* conversation = new Conversation(*this, connection);
  conversations_.push_back(*conversation);
  return conversation->on_input(connection, bytes);
}

void Server::renew_date() {
  const auto now = std::chrono::system_clock::now();
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  encoder_.set_date(std::chrono::system_clock::to_time_t(second));
  date_expiry_ = loop_.now() + (second + std::chrono::seconds(1) - now);
}

}  // namespace gyre::http
