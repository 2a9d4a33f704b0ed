// A client's connection: a stream, a timeout, and the protocol that it speaks at the moment.
// The protocol can change while it is live. One with no state can serve many connections, which
// is how an idle connection comes to cost only this object.
#pragma once

#include <cstddef>
#include <functional>
#include <map>

#include <gyre/core/stream.hpp>
#include <gyre/core/timer.hpp>
#include <gyre/net/address.hpp>

namespace gyre::net {

class Connection;
class Connections;

/// The calls mean what they do in Stream.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual std::size_t on_input(Connection& connection, std::span<char> bytes) = 0;
  virtual void on_input_ended(Connection& connection);
  virtual void on_established(Connection& /*connection*/) {}
  virtual void on_drained(Connection& /*connection*/) {}

  /// The timeout has passed, and the peer has taken all output. Set another, or close.
  virtual void on_timeout(Connection& connection);

  /// Whether the timeout should come even if the peer has yet to take some output.
  virtual bool is_punctual(const Connection& /*connection*/) const { return false; }

  /// The server is stopping. Close as soon as nothing would be lost.
  virtual void on_shutdown(Connection& connection);

  /// The connection is destroyed when this returns.
  virtual void on_closed(Connection& /*connection*/, int /*error*/) {}
};

class Connection final : public Stream, private Timer, private Link<Connection> {
 public:
  void set_protocol(Protocol& protocol) { protocol_ = &protocol; }

  /// Replaces the timeout. It is cheap enough to call for every message.
  void set_timeout(Duration span);

  /// Ends the output, and discards input until the peer closes or a few seconds pass. Closing
  /// with input on its way would reset the connection, and the peer might lose the last reply.
  void linger();

  /// Where it comes from: by its PROXY header, if it has one. Throws if the peer has gone.
  Address peer_address() const;

  /// Whether it may still go to the worker that owns its key: once, and before any reply.
  bool can_be_routed() const;

  /// Passes it to the worker that owns `slot`, or to any other. See `Stream::leave`.
  void move_to(std::optional<std::uint16_t> slot, std::string_view already_read = {});

  /// Whether its worker is making way for others, to which it should go if it can.
  bool should_move() const;

  /// Whether the server is stopping, and this connection's turn to close has come.
  bool is_shutting_down() const;

  /// For the protocol to set, once the connection has done what it came for.
  void mark_served() { has_been_served_ = true; }
  bool has_been_served() const { return has_been_served_; }

 private:
  friend class Connections;
  friend class List<Connection>;

  Connection(Connections& owner, Descriptor socket);

  std::size_t on_input(std::span<char> bytes) override;
  void on_input_ended() override;
  void on_established() override;
  void on_drained() override;
  void on_left(Descriptor socket, std::string_view unread) override;
  void on_closed(int error) override;
  void on_timer() override;
  bool is_waiting_on_reader();

  Connections& owner_;
  Protocol* protocol_;
  TimePoint expiry_ = never;
  std::uint32_t delivered_mark_ = 0;
  bool was_delivering_ = false;
  bool has_been_served_ : 1 = false;
  bool has_had_turn_ : 1 = false;

  // Last, where they fill padding. An idle connection costs little but this object.
 public:
  /// The number of the listener that it came by.
  std::uint8_t listener = 0;
  /// Whether another worker has passed it on.
  bool has_moved = false;
};

/// Owns a server's connections.
class Connections {
 public:
  /// Is told the number that each connection's descriptor had, after it has closed.
  using OnClosed = std::function<void(int descriptor)>;

  /// A peer that takes none of its output for `stall_timeout` is reset.
  explicit Connections(Loop& loop, Duration stall_timeout = std::chrono::seconds(75),
                       OnClosed on_closed = {});
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  /// Give it a protocol and a timeout before the turn ends.
  Connection& add(Descriptor socket);
  std::size_t size() const { return size_; }
  void set_stall_timeout(Duration span) { stall_timeout_ = span; }

  /// Tells each connection's protocol that the server is stopping. With a `spread`, they are told
  /// in turn, so that their clients do not all come back at once: 1,000 a second, or faster if
  /// that would take longer than `spread`. Until its turn, a connection works as usual.
  void shut_down(Duration spread = {});
  /// Tells all at once, but connections that can move should do that instead of closing.
  void make_way();

  struct Departure {
    Descriptor socket;
    std::string_view unread;
    std::size_t listener;
    std::optional<std::uint16_t> slot;
  };
  /// It is called before `OnClosed`. No connection may move until it is set.
  std::function<void(Departure)> on_departure;

  void abort_all();

 private:
  friend class Connection;

  enum class Phase : std::uint8_t { serving, telling_in_turn, all_told };

  /// `count` connections are told over `span`.
  struct Turns {
    TimePoint start;
    Duration span;
    std::int64_t count = 0;
    std::int64_t taken = 0;
  };

  void tell_of_shutdown();
  void tell_those_due();

  Loop& loop_;
  Duration stall_timeout_;
  OnClosed on_closed_;
  /// Those that have had their turn are behind those that have not.
  List<Connection> connections_;
  std::size_t size_ = 0;
  Phase phase_ = Phase::serving;
  bool is_making_way_ = false;
  std::map<const Connection*, std::uint16_t> destinations_;
  Turns turns_;
  MemberTimer<Connections, &Connections::tell_those_due> turn_timer_{*this};
};

inline bool Connection::can_be_routed() const {
  return !has_moved && sent_total() == 0 && can_leave() &&
         owner_.phase_ == Connections::Phase::serving;
}

inline bool Connection::should_move() const {
  return owner_.is_making_way_ && filters() == nullptr;
}

inline bool Connection::is_shutting_down() const {
  return owner_.phase_ == Connections::Phase::all_told || has_had_turn_;
}

}  // namespace gyre::net
