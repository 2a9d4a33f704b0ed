// One open connection, on which replies are paired with requests by their order. A request that is
// destroyed keeps its place, so its reply goes to nobody.
#pragma once

#include <deque>
#include <span>

#include <gyre/core/context.hpp>
#include <gyre/net/codec.hpp>
#include <gyre/net/connection.hpp>
#include <gyre/net/socket.hpp>

#include "redis/resp.hpp"

namespace gyre::redis {

/// Commands that leave together and have one outcome. Await it.
class Request : public Wait, public Link<Request> {
 public:
  enum class Stage { unsent, sent, answered };

  Request(std::span<const Command> its_commands, bool is_asked)
      : commands(its_commands), is_asking(is_asked) {}
  ~Request() {
    if (place_ != nullptr) {
      *place_ = nullptr;
    }
  }

  void fail(gyre::Error error) {
    failure = std::make_unique<gyre::Error>(std::move(error));
    end();
  }
  void end() {
    wake();
    if (echo != nullptr) {
      echo->wake();
    }
  }

  std::span<const Command> commands;
  /// Whether ASKING goes first.
  bool is_asking;
  Stage stage = Stage::unsent;
  /// The first error among its replies, or else the last of them.
  Buffer reply;
  /// Which command has that error.
  std::optional<std::size_t> refused;
  std::unique_ptr<gyre::Error> failure;
  /// Is woken too, for a caller that goes on waiting after its cancellation.
  Wait* echo = nullptr;

 private:
  friend class Wire;

  Request** place_ = nullptr;
};

class Wire final : private net::Protocol {
 public:
  Wire(net::Socket socket, Duration timeout);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire() override;

  bool is_open() const { return connection_ != nullptr && connection_->is_open(); }
  bool is_reusable() const { return is_open() && !has_ended_output_; }
  bool is_quiet() const { return pending_.empty(); }

  /// `blocking` is for how long the server has reason to be silent.
  void send(Request& request, Duration blocking = {});

  /// The server drops a client that has ended, and a blocking command with it.
  void end_output();
  /// Fails the requests that wait.
  void abandon(std::string_view reason);

 private:
  struct Pending {
    Request* request;
    std::size_t lacking;
  };

  struct Decoder {
    using Message = std::string_view;
    net::Decoded<Message> decode(std::span<char> input);

    Scanner scanner;
    Message message;
  };

  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;
  void on_input_ended(net::Connection& connection) override;
  void on_timeout(net::Connection& connection) override;
  bool is_punctual(const net::Connection& /*connection*/) const override { return true; }
  void on_closed(net::Connection& connection, int error) override;
  void take(std::string_view reply);

  net::Connection* connection_ = nullptr;
  Duration timeout_;
  Duration patience_;
  std::size_t unsent_before_ = 0;
  bool has_ended_output_ = false;
  Decoder decoder_;
  std::deque<Pending> pending_;
};

}  // namespace gyre::redis
