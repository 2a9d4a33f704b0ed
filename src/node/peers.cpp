#include "node/peers.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "net/sockets.hpp"

namespace gyre::node {

Peers::Peers(Loop& loop, const RunFolder& folder, SlotTable slots, unsigned self,
             SessionHost& sessions)
    : loop_(loop),
      folder_(folder),
      slots_(slots),
      self_(self),
      acceptor_(loop, net::open_listener(folder.peer_socket(self)),
                {.on_connection =
                     [this, &sessions](Descriptor socket) {
                       inbound_.push_back(*new InboundLink(loop_, std::move(socket), sessions));
                     }}),
      outbound_(slots.worker_count()) {
  acceptor_.resume();
}

Peers::~Peers() {
  while (InboundLink* link = inbound_.pop_front()) {
    delete link;
  }
}

HeldCall* Peers::send(const Call& call, Outcome& failure) {
  const unsigned owner = slots_.owner_of(call.slot);
  std::unique_ptr<OutboundLink>& link = outbound_[owner];
  if (!link) {
    Descriptor socket = net::start_connecting(folder_.peer_socket(owner));
    if (!socket) {
      const int error = errno;
      failure = Outcome::failure(
          Code::unavailable,
          system_failure(fmt::format("cannot reach worker {}", owner), error).message());
      return nullptr;
    }
    link = std::make_unique<OutboundLink>(loop_, std::move(socket), owner, [&link] { link = {}; });
  }
  return link->send(call, failure);
}

}  // namespace gyre::node
