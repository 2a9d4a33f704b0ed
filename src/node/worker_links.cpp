#include "node/worker_links.hpp"

#include <fmt/core.h>

#include "app/runtime.hpp"
#include "node/peers.hpp"

namespace gyre::node {

LinkFromWorker::LinkFromWorker(Peers& peers, Descriptor socket)
    : InboundLink(peers.runtime_, std::move(socket)), peers_(peers) {}

bool LinkFromWorker::is_caller_ahead() const {
  return callers_.epoch > peers_.table_.epoch || callers_.view > peers_.view_;
}

void LinkFromWorker::on_new_standing() {
  if (records_epoch_ != peers_.table_.epoch) {
    records_.clear();
  }
  InboundLink::on_new_standing();
}

void LinkFromWorker::take_call(std::uint64_t id, const Call& call) {
  if (peers_.is_local(call.slot)) [[likely]] {
    Outcome outcome;
    follow(id, runtime_.take(call, outcome), outcome);
  } else {
    write_moved(output(), id, call);
  }
}

bool LinkFromWorker::take_other(const PeerFrame& frame) {
  using Kind = PeerFrame::Kind;
  if (frame.kind == Kind::standing) {
    peers_.on_version_(frame.standing.version);
  } else if (frame.kind == Kind::sessions) {
    take_sessions(frame);
  } else if (frame.kind == Kind::notice) {
    runtime_.take(frame.notice);
    if (frame.id != 0) {
      write_outcome(output(), frame.id, {});
    }
  } else {
    return frame.kind == Kind::hello;
  }
  return true;
}

// They are dropped again by the next table, unless that gives their slots to this worker.
void LinkFromWorker::take_sessions(const PeerFrame& frame) {
  Outcome outcome;
  try {
    if (callers_.epoch != peers_.table_.epoch) {
      throw Error(Code::cancelled, "the move has been called off");
    }
    records_epoch_ = callers_.epoch;
    records_.append(frame.payload);
    runtime_.sessions().unpack(records_);
  } catch (const Error& error) {
    outcome = Outcome::failure(error);
  }
  write_outcome(output(), frame.id, outcome);
}

LinkToWorker::LinkToWorker(Peers& peers, Descriptor socket, WorkerId peer)
    : OutboundLink(peers.loop_, std::move(socket), fmt::format("worker {}", peer)),
      peers_(peers),
      peer_(peer) {
  write_hello(output());
}

Standing LinkToWorker::standing() const {
  return {peers_.table_.epoch, peers_.version_, peers_.view_};
}

void LinkToWorker::on_call_ended(Bucket bucket) {
  peers_.on_call_ended(bucket);
}

bool LinkToWorker::take_other(const PeerFrame& frame) {
  if (frame.kind == PeerFrame::Kind::moved) {
    const Call call = peers_.runtime_.from_peer(frame.call);
    park(frame.id, call, peers_.lanes_[bucket_of(call.slot)].returned);
  }
  return frame.kind == PeerFrame::Kind::moved;
}

void LinkToWorker::on_closed(int /*error*/) {
  fail_calls(fmt::format("worker {} ended before it answered a call", peer_));
  const WorkerId peer = peer_;  // The member is destroyed during the erase.
  peers_.note_loss(peer);
  peers_.outbound_.erase(peer);
}

}  // namespace gyre::node
