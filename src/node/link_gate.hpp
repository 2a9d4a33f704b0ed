// The master's socket for links from other nodes. It gives them to the workers in turn, unread.
#pragma once

#include <gyre/core/acceptor.hpp>

#include "node/crew.hpp"

namespace gyre::node {

class LinkGate {
 public:
  /// Opens the socket, unless one is inherited. Throws one line, also for a bad certificate.
  LinkGate(Crew& crew, Descriptor inherited);

  int descriptor() const { return acceptor_.descriptor(); }
  /// How the other nodes reach a socket that listens there.
  net::Address as_advertised(const net::Address& address) const;
  net::Address address() const;

 private:
  void pass(Descriptor socket);

  Crew& crew_;
  Acceptor acceptor_;
  std::size_t passed_ = 0;
};

}  // namespace gyre::node
