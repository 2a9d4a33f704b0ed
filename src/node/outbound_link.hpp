// Carries this worker's calls to one other worker, in order, and their outcomes back.
// It always reads, so two workers that flood each other cannot deadlock.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <gyre/core/stream.hpp>

#include "node/peer_codec.hpp"
#include "node/slot_table.hpp"

namespace gyre::node {

class Peers;

class OutboundLink final : public Stream {
 public:
  OutboundLink(Peers& peers, Descriptor socket, WorkerId peer);
  ~OutboundLink() override;

  /// Returns null, and a failure, if too much is waiting already.
  HeldCall* send(const Call& call, Outcome& failure);
  HeldCall* send(const Notice& notice, Outcome& failure);
  /// Nothing answers it. The link fails if too much is waiting.
  void post(const Notice& notice);
  HeldCall& send_sessions(std::string_view piece);

  /// Whether it has, since this was last asked.
  bool has_posted() { return std::exchange(has_posted_, false); }
  bool is_unused() const { return calls_.empty() && unsent() == 0; }

 private:
  class RemoteCall;

  bool has_room(Outcome& failure) const;
  void tell_standing();
  RemoteCall& begin_call(std::optional<Bucket> bucket);
  std::size_t on_input(std::span<char> bytes) override;
  void on_input_ended() override;
  void on_closed(int error) override;

  Peers& peers_;
  WorkerId peer_;
  bool has_posted_ = false;
  PeerDecoder decoder_;
  std::optional<Standing> told_;
  std::uint64_t last_id_ = 0;
  boost::unordered_flat_map<std::uint64_t, RemoteCall*> calls_;
};

}  // namespace gyre::node
