#include "node/inbound_link.hpp"

#include <cerrno>

#include <gyre/observe/log.hpp>

#include "app/session_host.hpp"

namespace gyre::node {

void InboundLink::RemoteCaller::on_outcome(Outcome outcome) {
  write_outcome(link_.output(), id_, outcome);
  link_.callers_.erase(std::uint64_t{id_});
}

std::size_t InboundLink::on_input(std::span<char> bytes) {
  return net::pump(*this, decoder_, bytes, [this](const PeerFrame& frame, std::size_t /*left*/) {
    take(frame);
    if (is_congested()) {
      pause_input();
    }
  });
}

void InboundLink::take(const PeerFrame& frame) {
  if (frame.kind == PeerFrame::Kind::call && was_greeted_) {
    Outcome outcome;
    if (HeldCall* held = sessions_.submit(frame.call, outcome)) {
      held->report_to(callers_.try_emplace(frame.id, *this, frame.id).first->second);
    } else {
      write_outcome(output(), frame.id, outcome);
    }
  } else if (frame.kind == PeerFrame::Kind::cancel) {
    callers_.erase(frame.id);
  } else if (frame.kind == PeerFrame::Kind::hello) {
    was_greeted_ = true;
  } else {
    log::error("closing a peer link that does not speak this version of the protocol",
               {{"version", PeerFrame::version}});
    abort(EPROTO);
  }
}

}  // namespace gyre::node
