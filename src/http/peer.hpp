// A WebSocket that has something to keep: state, subscriptions, part of a message, or a Cmd that
// waits. It ends once its `on_close` has, or as soon as it has nothing to keep.
#pragma once

#include <map>

#include "app/session_state.hpp"
#include "app/subscriber.hpp"
#include "http/socket_server.hpp"

namespace gyre::http {

class SocketCall;

/// Both throw if it may not be sent.
Opcode checked_opcode(RawMessage message);
int checked_code(int code);

class Peer final : public net::Protocol,
                   public Link<SocketServer::OfServer>,
                   public Link<SocketServer::OfUser>,
                   public pool::Allocated,
                   private Task {
 public:
  Peer(Gate& gate, net::Connection& connection, Deflation deflation, bool was_pinged);
  ~Peer() override;

  /// May end it.
  void open(const SocketRoute& route, Erased state);
  void leave_old_code();

  // None of these ends it, or runs a Cmd.
  void send(Opcode opcode, std::string_view payload);
  void close(int code, std::string_view reason);
  Step<Joined> subscribe(AnyTopicKey key, std::optional<std::string> since);
  bool unsubscribe(const AnyTopicKey& key);

  void* state() const;

  /// For a Cmd that has waited.
  void on_call_finished();

 private:
  class Listener;
  struct Belongings;

  std::size_t on_input(net::Connection& connection, std::span<char> bytes) override;
  void on_input_ended(net::Connection& connection) override;
  void on_drained(net::Connection& connection) override;
  void on_timeout(net::Connection& connection) override;
  void on_shutdown(net::Connection& connection) override;
  void on_closed(net::Connection& connection, int error) override;
  void on_turn() override { settle(); }

  Belongings& belongings();
  FrameStyle style() const { return {.is_deflated = deflation_ != Deflation::none}; }
  bool has_room();
  void take(const SocketMessage& message);
  void take_envelope(const SocketMessage& message);
  const SocketRoute* present_route();
  void run(const Cmd& cmd, WebSocket::Role role, RawMessage input, std::string_view id = {});
  void deliver(const Delivery& delivery);
  void note_end(int code, std::string_view reason);
  void settle();

  Gate& gate_;
  /// Null once it has closed, or is closing.
  net::Connection* connection_;
  Deflation deflation_;
  bool was_pinged_;
  bool is_nested_ = false;
  bool has_told_of_end_ = false;
  FrameDecoder decoder_;
  std::unique_ptr<Belongings> belongings_;
  std::unique_ptr<SocketCall> call_;
};

}  // namespace gyre::http
