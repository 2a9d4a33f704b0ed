// Takes another worker's calls to this worker's Sessions, and sends their outcomes back.
// It deletes itself when it closes, which withdraws the calls that are still waiting.
#pragma once

#include <unordered_map>

#include <gyre/core/stream.hpp>

#include "node/peer_codec.hpp"

namespace gyre::node {

class Peers;

class InboundLink final : public Stream, public Link<InboundLink> {
 public:
  InboundLink(Peers& peers, Descriptor socket);

  void on_new_table();

 private:
  class RemoteCaller final : public Caller {
   public:
    RemoteCaller(InboundLink& link, std::uint64_t id) : link_(link), id_(id) {}

   private:
    void on_outcome(Outcome outcome) override;
    void on_retry(const Call& call) override;

    InboundLink& link_;
    std::uint64_t id_;
  };

  std::size_t on_input(std::span<char> bytes) override;
  void on_drained() override { pace(); }
  void on_closed(int /*error*/) override { delete this; }
  void take(const PeerFrame& frame);
  void take_call(std::uint64_t id, const Call& call);
  void take_sessions(const PeerFrame& frame);
  bool must_wait() const;
  void pace();

  Peers& peers_;
  PeerDecoder decoder_;
  bool was_greeted_ = false;
  std::uint32_t callers_epoch_ = 0;
  /// The start of a Session that is being handed over.
  Buffer records_;
  std::unordered_map<std::uint64_t, RemoteCaller> callers_;
};

}  // namespace gyre::node
