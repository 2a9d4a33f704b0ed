// How connections reach a worker process, from the master or from its own listening sockets, and
// how they leave it for another.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <unordered_map>

#include <gyre/core/acceptor.hpp>

#include "node/channel.hpp"
#include "node/messages.hpp"
#include "node/worker.hpp"

namespace gyre::node {

class Intake : private Task {
 public:
  /// `sockets` has one for each listener that is shared out. `on_change` is called when the number
  /// of connections has changed.
  Intake(Loop& loop, Worker& worker, Channel& channel, std::span<Descriptor> sockets,
         std::function<void()> on_change);

  void start();
  void take(ChannelMessage& connections);
  void on_closed(int socket);

  /// Serves the clients that have already connected, closes the listeners, and calls `then`.
  void finish(const std::function<void()>& then);

  std::uint64_t received() const { return received_; }

 private:
  void pace();
  void send_off(net::Connections::Departure departure);
  void release(ClientKey client);
  void on_turn() override;

  Loop& loop_;
  Worker& worker_;
  Channel& channel_;
  std::function<void()> on_change_;
  std::deque<Acceptor> acceptors_;
  bool has_started_ = false;
  bool has_finished_ = false;
  bool is_out_of_descriptors_ = false;
  std::uint64_t received_ = 0;
  /// By descriptor, for the connections that the master counts by client.
  std::unordered_map<int, ClientKey> clients_;
  std::vector<ClientKey> released_;
};

}  // namespace gyre::node
