// Carries this worker's calls to one other worker or node, in order, and their outcomes back.
// It always reads, so two workers that flood each other cannot deadlock.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <gyre/core/stream.hpp>

#include "app/parked_call.hpp"
#include "node/peer_codec.hpp"

namespace gyre::node {

class OutboundLink : public Stream {
 public:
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

  std::size_t call_count() const { return calls_.size(); }
  /// Their outcomes are unknown.
  void fail_calls(const std::string& message);

 protected:
  /// `peer` is for messages. The subclass writes the hello.
  OutboundLink(Loop& loop, Descriptor socket, std::string peer);

  virtual Standing standing() const = 0;
  virtual void on_call_ended(Bucket /*bucket*/) {}
  /// Any frame but an outcome. False if it has no place on this link.
  virtual bool take_other(const PeerFrame& frame) = 0;

  /// For a call that has come back unrun.
  void park(std::uint64_t id, const Call& call, ParkedCalls& queue);

 private:
  class RemoteCall;

  RemoteCall* take_out(std::uint64_t id);
  bool has_room(Outcome& failure) const;
  void tell_standing();
  RemoteCall& begin_call(std::optional<Bucket> bucket);
  std::size_t on_input(std::span<char> bytes) override;
  void on_input_ended() override;

  std::string peer_;
  bool has_posted_ = false;
  PeerDecoder decoder_;
  std::optional<Standing> told_;
  std::uint64_t last_id_ = 0;
  boost::unordered_flat_map<std::uint64_t, RemoteCall*> calls_;
};

}  // namespace gyre::node
