// Passes TCP connections on to a server, from a thread of its own, and can hold them up or cut
// them.
#pragma once

#include <atomic>
#include <thread>

#include <gyre/core/descriptor.hpp>
#include <gyre/net/address.hpp>

namespace gyre::testing {

class Relay {
 public:
  explicit Relay(std::uint16_t server_port, const std::string& own_address = "127.0.0.1:0");
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  std::uint16_t port() const { return net::Address::local_of(listener_.number()).port(); }

  /// Closes the connections that it has, and returns when it has.
  void cut();
  /// Passes on what the client of its newest connection has sent, even if that has gone since. Then
  /// it leaves that connection open and silent, as a firewall does that has forgotten it.
  void forget_newest();

  std::atomic<bool> holds_replies = false;
  std::atomic<bool> holds_requests = false;
  /// They wait in the kernel's backlog.
  std::atomic<bool> holds_new_connections = false;
  std::atomic<int> accepted = 0;
  /// How many times it has read from a client.
  std::atomic<int> reads = 0;

 private:
  void serve(std::uint16_t server_port);

  Descriptor listener_;
  std::atomic<bool> must_cut_ = false;
  std::atomic<bool> must_forget_ = false;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace gyre::testing
