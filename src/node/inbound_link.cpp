#include "node/inbound_link.hpp"

#include <fmt/core.h>

#include <cerrno>

#include <gyre/observe/log.hpp>

#include "app/runtime.hpp"

namespace gyre::node {

void InboundLink::RemoteCaller::on_outcome(Outcome outcome) {
  write_outcome(link_.output(), id_, outcome);
  link_.waiting_.erase(std::uint64_t{id_});
}

void InboundLink::RemoteCaller::on_retry(const Call& call) {
  InboundLink& link = link_;
  const std::uint64_t id = id_;
  link.waiting_.erase(id);
  link.take_call(id, call);
}

InboundLink::InboundLink(Runtime& runtime, Descriptor socket)
    : Stream(runtime.loop(), std::move(socket)), runtime_(runtime) {}

void InboundLink::pace() {
  if (!must_wait()) {
    resume_input();
  }
}

std::size_t InboundLink::on_input(std::span<char> bytes) {
  // Or else the start of a TLS handshake would be taken for the length of a frame to wait for.
  if (!was_greeted_ && !bytes.empty() && bytes.front() != PeerFrame::hello_size) {
    refuse();
    return bytes.size();
  }
  return net::pump(*this, decoder_, bytes, [this](const PeerFrame& frame, std::size_t /*left*/) {
    if (!take(frame)) {
      refuse();
    } else if (must_wait()) {
      pause_input();
    }
  });
}

void InboundLink::refuse() {
  report_refusal(fmt::format(
      "it does not speak version {} of the peer protocol, or has TLS where this node has none",
      PeerFrame::version));
  abort(EPROTO);
}

void InboundLink::report_refusal(const std::string& reason) {
  log::error("closing a peer link", {{"error", reason}});
}

bool InboundLink::take(const PeerFrame& frame) {
  using Kind = PeerFrame::Kind;
  was_greeted_ = was_greeted_ || frame.kind == Kind::hello;
  if (!was_greeted_) {
    return false;
  }
  if (frame.kind == Kind::call) {
    take_call(frame.id, runtime_.from_peer(frame.call));
    return true;
  }
  if (frame.kind == Kind::cancel) {
    waiting_.erase(frame.id);
    return true;
  }
  if (frame.kind == Kind::standing) {
    callers_ = frame.standing;
  }
  return take_other(frame);
}

void InboundLink::follow(std::uint64_t id, HeldCall* held, const Outcome& outcome) {
  if (held != nullptr) {
    held->report_to(waiting_.try_emplace(id, *this, id).first->second);
  } else {
    write_outcome(output(), id, outcome);
  }
}

}  // namespace gyre::node
