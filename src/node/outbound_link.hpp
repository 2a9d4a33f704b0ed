// Carries this worker's calls to one other worker, in order, and their outcomes back.
// It always reads, so two workers that flood each other cannot deadlock.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <functional>

#include <gyre/core/stream.hpp>

#include "node/peer_codec.hpp"

namespace gyre::node {

class OutboundLink final : public Stream {
 public:
  /// `on_lost` may destroy the link.
  OutboundLink(Loop& loop, Descriptor socket, unsigned peer, std::function<void()> on_lost);
  ~OutboundLink() override;

  /// Returns null, and a failure, if too much is waiting already.
  HeldCall* send(const Call& call, Outcome& failure);

 private:
  class RemoteCall;

  std::size_t on_input(std::span<char> bytes) override;
  void on_input_ended() override;
  void on_closed(int error) override;

  unsigned peer_;
  std::function<void()> on_lost_;
  PeerDecoder decoder_;
  std::uint64_t last_id_ = 0;
  boost::unordered_flat_map<std::uint64_t, RemoteCall*> calls_;
};

}  // namespace gyre::node
