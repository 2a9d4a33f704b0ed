// Takes another worker's calls to this worker's Sessions, and sends their outcomes back.
// It deletes itself when it closes, which withdraws the calls that are still waiting.
#pragma once

#include <unordered_map>

#include <gyre/core/stream.hpp>

#include "node/peer_codec.hpp"

namespace gyre {
class SessionHost;
}

namespace gyre::node {

class InboundLink final : public Stream, public Link<InboundLink> {
 public:
  InboundLink(Loop& loop, Descriptor socket, SessionHost& sessions)
      : Stream(loop, std::move(socket)), sessions_(sessions) {}

 private:
  class RemoteCaller final : public Caller {
   public:
    RemoteCaller(InboundLink& link, std::uint64_t id) : link_(link), id_(id) {}

   private:
    void on_outcome(Outcome outcome) override;

    InboundLink& link_;
    std::uint64_t id_;
  };

  std::size_t on_input(std::span<char> bytes) override;
  void on_drained() override { resume_input(); }
  void on_closed(int /*error*/) override { delete this; }
  void take(const PeerFrame& frame);

  SessionHost& sessions_;
  PeerDecoder decoder_;
  bool was_greeted_ = false;
  std::unordered_map<std::uint64_t, RemoteCaller> callers_;
};

}  // namespace gyre::node
