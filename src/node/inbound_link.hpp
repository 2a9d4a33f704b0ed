// Takes another worker's calls, and sends their outcomes back. It deletes itself when it closes,
// which withdraws the calls that are still waiting.
#pragma once

#include <unordered_map>

#include <gyre/core/stream.hpp>

#include "node/peer_codec.hpp"

namespace gyre {
class Runtime;
}

namespace gyre::node {

class InboundLink : public Stream, public Link<InboundLink> {
 public:
  /// This worker's standing may have caught up with the caller's.
  virtual void on_new_standing() { pace(); }

 protected:
  InboundLink(Runtime& runtime, Descriptor socket);

  /// A caller that is ahead may be right that this worker owns a slot. The same news is on its way
  /// here, so the link waits for it.
  virtual bool is_caller_ahead() const = 0;
  /// Has it run, and answers it or calls `follow`.
  virtual void take_call(std::uint64_t id, const Call& call) = 0;
  /// A hello, a standing or any frame after the hello. False if it has no place on this link.
  virtual bool take_other(const PeerFrame& frame) = 0;
  virtual void report_refusal(const std::string& reason);

  /// `held` is null if the call has its outcome already.
  void follow(std::uint64_t id, HeldCall* held, const Outcome& outcome);
  void on_closed(int /*error*/) override { delete this; }

  Runtime& runtime_;
  Standing callers_;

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
  bool take(const PeerFrame& frame);
  void refuse();
  bool must_wait() const { return is_congested() || is_caller_ahead(); }
  void pace();

  PeerDecoder decoder_;
  bool was_greeted_ = false;
  std::unordered_map<std::uint64_t, RemoteCaller> waiting_;
};

}  // namespace gyre::node
