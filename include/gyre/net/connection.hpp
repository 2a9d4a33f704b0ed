// A client's connection: a stream, a timeout, and the protocol that it speaks at the moment.
// The protocol can change while it is live. One with no state can serve many connections, which
// is how an idle connection comes to cost only this object.
#pragma once

#include <cstddef>
#include <functional>

#include <gyre/core/stream.hpp>
#include <gyre/core/timer.hpp>

namespace gyre::net {

class Connection;
class Connections;

/// The calls mean what they do in Stream.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual std::size_t on_input(Connection& connection, std::span<char> bytes) = 0;
  virtual void on_input_ended(Connection& connection);
  virtual void on_drained(Connection& /*connection*/) {}

  /// The timeout has passed, and the peer has taken all output. Set another, or close.
  virtual void on_timeout(Connection& connection);

  /// The server is stopping. Close as soon as nothing would be lost.
  virtual void on_shutdown(Connection& connection);

  /// The connection is destroyed when this returns.
  virtual void on_closed(Connection& /*connection*/) {}
};

class Connection final : public Stream, private Timer, private Link<Connection> {
 public:
  void set_protocol(Protocol& protocol) { protocol_ = &protocol; }

  /// Replaces the timeout. It is cheap enough to call for every message.
  void set_timeout(Duration span);

  /// Ends the output, and discards input until the peer closes or a few seconds pass. Closing
  /// with input on its way would reset the connection, and the peer might lose the last reply.
  void linger();

  /// Whether anything has been written yet.
  bool has_spoken() const { return sent_total() != 0 || unsent() != 0; }

 private:
  friend class Connections;
  friend class List<Connection>;

  Connection(Connections& owner, Descriptor socket, Protocol& protocol);

  std::size_t on_input(std::span<char> bytes) override;
  void on_input_ended() override;
  void on_drained() override;
  void on_closed(int error) override;
  void on_timer() override;
  bool is_waiting_on_reader();

  Connections& owner_;
  Protocol* protocol_;
  TimePoint expiry_ = never;
  std::uint32_t delivered_mark_ = 0;
  bool was_delivering_ = false;
};

/// Owns a server's connections.
class Connections {
 public:
  /// A peer that takes none of its output for `stall_timeout` is reset. `on_change` is called
  /// after each connection closes.
  Connections(Loop& loop, Duration stall_timeout, std::function<void()> on_change);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  Connection& add(Descriptor socket, Protocol& protocol);
  std::size_t size() const { return size_; }

  /// Tells each connection's protocol that the server is stopping.
  void shut_down();
  bool is_shutting_down() const { return is_shutting_down_; }

 private:
  friend class Connection;

  Loop& loop_;
  Duration stall_timeout_;
  std::function<void()> on_change_;
  List<Connection> connections_;
  std::size_t size_ = 0;
  bool is_shutting_down_ = false;
};

}  // namespace gyre::net
