// A worker's WebSockets, across the versions of the modules.
#pragma once

#include <unordered_map>

#include <gyre/net/connection.hpp>

#include "app/call.hpp"
#include "app/key_hash.hpp"
#include "http/frames.hpp"
#include "http/socket_route.hpp"

namespace gyre::http {

class SocketServer;

enum class Deflation : std::uint8_t { none, without_context, with_context };

/// The sockets of one path. One that has nothing of its own to keep, as an idle one with no state,
/// is only its connection, whose protocol says the rest.
struct Gate {
  class Resting final : public net::Protocol {
   public:
    Gate* gate = nullptr;
    Deflation deflation = Deflation::none;
    bool was_pinged = false;

   private:
    net::Protocol& wake(net::Connection& connection) const;

    std::size_t on_input(net::Connection& connection, std::span<char> bytes) override {
      return wake(connection).on_input(connection, bytes);
    }
    void on_input_ended(net::Connection& connection) override {
      wake(connection).on_input_ended(connection);
    }
    void on_timeout(net::Connection& connection) override {
      wake(connection).on_timeout(connection);
    }
    void on_shutdown(net::Connection& connection) override {
      wake(connection).on_shutdown(connection);
    }
    void on_closed(net::Connection& connection, int error) override {
      wake(connection).on_closed(connection, error);
    }
  };

  explicit Gate(SocketServer& owner);

  SocketServer& server;
  /// Null once a swap has removed it. The options then stay as they were.
  const SocketRoute* route = nullptr;
  WebSocketOptions options;
  bool is_raw = false;
  /// By Deflation, and by whether a ping is unanswered.
  Resting resting[3][2];
};

class SocketServer final : private Task {
 public:
  /// Tags for the lists that a Peer is in.
  struct OfServer;
  struct OfUser;

  explicit SocketServer(Loop& loop) : loop_(loop) {}
  ~SocketServer() override;

  Loop& loop() const { return loop_; }

  /// Each socket's state passes to the new code at its next event, or else in a sweep.
  void commit(Version& version);
  void open(net::Connection& connection, const SocketRoute& route, Erased state,
            Deflation deflation);
  void take(const Notice& notice);

  void set_request_timeout(Duration span) { request_timeout_ = span; }
  Duration request_timeout() const { return request_timeout_; }
  bool is_quiet() const { return peers_.empty() && unswept_.empty(); }

  // For Peer.
  void add(Peer& peer);
  void add_user(Peer& peer, const std::string& user);
  void remove_user(Peer& peer, const std::string& user);

 private:
  void on_turn() override;

  Loop& loop_;
  Duration request_timeout_{0};

  std::map<std::string, Gate, std::less<>> gates_;
  List<Peer, OfServer> peers_;
  List<Peer, OfServer> unswept_;
  std::unordered_map<std::string, List<Peer, OfUser>, KeyHash, std::equal_to<>> users_;
};

/// {"event": event, "data": value}.
Buffer write_event(std::string_view event, const reflect::Type& type, const void* value);

}  // namespace gyre::http
