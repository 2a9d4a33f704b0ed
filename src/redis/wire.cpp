#include "redis/wire.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "net/endpoint.hpp"

namespace gyre::redis {
namespace {

constexpr std::size_t most_pending = 1'000'000;
constexpr std::size_t most_unsent = std::size_t{256} << 20;

}  // namespace

net::Decoded<std::string_view> Wire::Decoder::decode(std::span<char> input) {
  const std::size_t size = scanner.scan({input.data(), input.size()});
  message = {input.data(), size};
  return {size, size > 0 ? &message : nullptr};
}

Wire::Wire(net::Socket socket, Duration timeout) : timeout_(timeout), patience_(timeout) {
  if (!socket.is_reusable()) {
    throw gyre::Error(Code::unavailable, "the server closed the connection");
  }
  connection_ = &socket.endpoint().give_up();
  connection_->set_protocol(*this);
}

Wire::~Wire() {
  if (is_reusable() && is_quiet()) {
    std::exchange(connection_, nullptr)->linger();
  }
  abandon("the connection was closed");
}

void Wire::send(Request& request, Duration blocking) {
  if (!is_open()) {
    request.fail({Code::unavailable, "the connection was lost"});
    return;
  }
  if (pending_.size() >= most_pending || connection_->unsent() >= most_unsent) {
    request.fail({Code::overloaded, fmt::format("the server is behind by {} commands and {} bytes",
                                                pending_.size(), connection_->unsent())});
    return;
  }
  Buffer& output = connection_->output();
  if (request.is_asking) {
    write_command({"ASKING"}, output);
  }
  for (const Command& command : request.commands) {
    write_command(command, output);
  }
  if (pending_.empty() || blocking > Duration::zero()) {
    patience_ = blocking > forever - timeout_ ? forever : blocking + timeout_;
    unsent_before_ = connection_->unsent();
    connection_->set_timeout(patience_);
  }
  request.stage = Request::Stage::sent;
  request.place_ =
      &pending_.emplace_back(&request, request.commands.size() + (request.is_asking ? 1 : 0))
           .request;
}

std::size_t Wire::on_input(net::Connection& connection, std::span<char> bytes) {
  try {
    const std::size_t used =
        net::pump(connection, decoder_, bytes,
                  [this](std::string_view reply, std::size_t /*left*/) { take(reply); });
    connection.set_timeout(patience_);
    return used;
  } catch (const gyre::Error& error) {
    abandon(error.message());
    return bytes.size();
  }
}

void Wire::take(std::string_view reply) {
  if (reply.starts_with('>')) {
    return;
  }
  if (pending_.empty()) {
    throw gyre::Error(Code::unavailable, "the server sent a reply that nothing had asked for");
  }
  Request* request = pending_.front().request;
  const std::size_t lacking = --pending_.front().lacking;
  if (request != nullptr && !request->refused && lacking < request->commands.size()) {
    if (reply.starts_with('-') || reply.starts_with('!')) {
      request->refused = request->commands.size() - 1 - lacking;
    }
    if (request->refused || lacking == 0) {
      request->reply.append(reply);
    }
  }
  if (lacking > 0) {
    return;
  }
  pending_.pop_front();
  if (request != nullptr) {
    request->place_ = nullptr;
    request->stage = Request::Stage::answered;
    request->end();
  }
}

// A server that is still taking a large request is not silent.
void Wire::on_timeout(net::Connection& connection) {
  const std::size_t unsent = connection.unsent();
  if (pending_.empty()) {
    connection.set_timeout(forever);
  } else if (unsent > 0 && unsent < std::exchange(unsent_before_, unsent)) {
    connection.set_timeout(patience_);
  } else {
    abandon("the server was silent for " + to_text(patience_));
  }
}

void Wire::on_input_ended(net::Connection& /*connection*/) {
  abandon("the server closed the connection");
}

void Wire::on_closed(net::Connection& /*connection*/, int error) {
  connection_ = nullptr;
  abandon(system_failure("the connection failed", error).message());
}

void Wire::end_output() {
  has_ended_output_ = true;
  if (connection_ != nullptr) {
    connection_->end_output();
  }
}

// A reset, so that nothing which has yet to leave is run after its caller has heard of a failure.
void Wire::abandon(std::string_view reason) {
  if (net::Connection* connection = std::exchange(connection_, nullptr)) {
    connection->linger();
    connection->abort(ECONNABORTED);
  }
  for (const Pending& pending : std::exchange(pending_, {})) {
    if (pending.request != nullptr) {
      pending.request->place_ = nullptr;
      pending.request->fail({Code::unavailable, std::string(reason)});
    }
  }
}

}  // namespace gyre::redis
