// The two ends of a link between workers of one node.
#pragma once

#include "node/inbound_link.hpp"
#include "node/outbound_link.hpp"

namespace gyre::node {

class Peers;

class LinkFromWorker final : public InboundLink {
 public:
  LinkFromWorker(Peers& peers, Descriptor socket);

  void on_new_standing() override;

 private:
  bool is_caller_ahead() const override;
  void take_call(std::uint64_t id, const Call& call) override;
  bool take_other(const PeerFrame& frame) override;
  void take_sessions(const PeerFrame& frame);

  Peers& peers_;
  /// The start of a Session that is being handed over, and the epoch of that move.
  Buffer records_;
  std::uint32_t records_epoch_ = 0;
};

class LinkToWorker final : public OutboundLink {
 public:
  LinkToWorker(Peers& peers, Descriptor socket, WorkerId peer);

  /// Until the next table. The pieces of a move are one stream, which a new link cannot take up.
  bool carries_move = false;

 private:
  Standing standing() const override;
  void on_call_ended(Bucket bucket) override;
  bool take_other(const PeerFrame& frame) override;
  void on_closed(int error) override;

  Peers& peers_;
  WorkerId peer_;
};

}  // namespace gyre::node
