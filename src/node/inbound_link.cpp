#include "node/inbound_link.hpp"

#include <cerrno>

#include <gyre/observe/log.hpp>

#include "app/runtime.hpp"
#include "node/peers.hpp"

namespace gyre::node {

void InboundLink::RemoteCaller::on_outcome(Outcome outcome) {
  write_outcome(link_.output(), id_, outcome);
  link_.callers_.erase(std::uint64_t{id_});
}

void InboundLink::RemoteCaller::on_retry(const Call& call) {
  InboundLink& link = link_;
  const std::uint64_t id = id_;
  link.callers_.erase(id);
  link.take_call(id, call);
}

InboundLink::InboundLink(Peers& peers, Descriptor socket)
    : Stream(peers.loop_, std::move(socket)), peers_(peers) {}

// A caller whose table is ahead may be right that this worker owns a slot. The master has sent
// the same table here, so the link waits for it.
bool InboundLink::must_wait() const {
  return is_congested() || callers_epoch_ > peers_.table_.epoch;
}

void InboundLink::pace() {
  if (!must_wait()) {
    resume_input();
  }
}

void InboundLink::on_new_table() {
  records_.clear();
  pace();
}

std::size_t InboundLink::on_input(std::span<char> bytes) {
  return net::pump(*this, decoder_, bytes, [this](const PeerFrame& frame, std::size_t /*left*/) {
    take(frame);
    if (must_wait()) {
      pause_input();
    }
  });
}

void InboundLink::take(const PeerFrame& frame) {
  using Kind = PeerFrame::Kind;
  if (frame.kind == Kind::call && was_greeted_) {
    take_call(frame.id, peers_.runtime_.from_peer(frame.call));
  } else if (frame.kind == Kind::cancel) {
    callers_.erase(frame.id);
  } else if (frame.kind == Kind::standing) {
    callers_epoch_ = frame.standing().epoch;
    peers_.on_version_(frame.standing().version);
  } else if (frame.kind == Kind::sessions && was_greeted_) {
    take_sessions(frame);
  } else if (frame.kind == Kind::notice && was_greeted_) {
    peers_.runtime_.take(frame.notice);
    if (frame.id != 0) {
      write_outcome(output(), frame.id, {});
    }
  } else if (frame.kind == Kind::hello) {
    was_greeted_ = true;
  } else {
    log::error("closing a peer link that does not speak this version of the protocol",
               {{"version", PeerFrame::version}});
    abort(EPROTO);
  }
}

void InboundLink::take_call(std::uint64_t id, const Call& call) {
  Outcome outcome;
  if (!peers_.is_local(call.slot)) [[unlikely]] {
    write_moved(output(), id, call);
  } else if (HeldCall* held = peers_.sessions_.submit(call, outcome)) {
    held->report_to(callers_.try_emplace(id, *this, id).first->second);
  } else {
    write_outcome(output(), id, outcome);
  }
}

// They are dropped again by the next table, unless that gives their slots to this worker.
void InboundLink::take_sessions(const PeerFrame& frame) {
  Outcome outcome;
  try {
    if (callers_epoch_ != peers_.table_.epoch) {
      throw Error(Code::cancelled, "the move has been called off");
    }
    records_.append(frame.payload);
    peers_.sessions_.unpack(records_);
  } catch (const Error& error) {
    outcome = Outcome::failure(error);
  }
  write_outcome(output(), frame.id, outcome);
}

}  // namespace gyre::node
