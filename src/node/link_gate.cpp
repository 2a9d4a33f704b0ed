#include "node/link_gate.hpp"

#include "net/sockets.hpp"
#include "node/link_security.hpp"

namespace gyre::node {
namespace {

Descriptor open_socket(const ClusterSettings& settings) {
  const LinkSecurity trial(settings);
  try {
    return net::open_listener(settings.listen, net::Delivery::stream, net::patience_at_start);
  } catch (const Error& error) {
    throw Error(error.code(), "cluster.listen: " + error.message());
  }
}

}  // namespace

LinkGate::LinkGate(Crew& crew, Descriptor inherited)
    : crew_(crew),
      acceptor_(crew.loop(),
                inherited ? std::move(inherited) : open_socket(crew.release().settings.cluster),
                {std::bind_front(&LinkGate::pass, this), net::log_accept_failure}) {
  acceptor_.resume();
}

net::Address LinkGate::as_advertised(const net::Address& address) const {
  const ClusterSettings& settings = crew_.release().settings.cluster;
  if (!is_unspecified(address) && address.host() != settings.listen.host()) {
    return address;
  }
  return *net::Address::from_ip(settings.advertise.value_or(settings.listen.host()),
                                address.port());
}

net::Address LinkGate::address() const {
  return as_advertised(net::Address::local_of(descriptor()));
}

// If no worker takes it, it is closed, and the other node tries again.
void LinkGate::pass(Descriptor socket) {
  std::vector<Child*> takers;
  for (Child& child : crew_.children()) {
    if (child.state() == Child::State::serving || child.state() == Child::State::draining) {
      takers.push_back(&child);
    }
  }
  for (std::size_t tries = takers.size(); tries > 0; --tries) {
    if (takers[passed_++ % takers.size()]->pass_link(socket)) {
      return;
    }
  }
}

}  // namespace gyre::node
