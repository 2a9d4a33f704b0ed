// The fixture for tests that use the library as a program with its own `main` would.
#pragma once

#include <deque>

#include <gyre/net.hpp>

#include "support/client.hpp"
#include "support/started.hpp"

namespace gyre::testing {

inline Step<> echo(net::Socket socket) {
  for (std::string bytes; !(bytes = co_await socket.read()).empty();) {
    co_await socket.write(bytes);
  }
}

class NetTest : public LoopTest {
 protected:
  /// Serves until the test ends, and returns the target to connect to.
  std::string serve(net::ConnectionHandler handler, net::ListenOptions options = {},
                    std::string_view address = "0") {
    net::Listener& listener = listeners_.emplace_back(address, std::move(options));
    servers_.push_back(launch(loop, net::serve(listener, std::move(handler))));
    return listener.address().to_string();
  }

  /// The client's end of a new connection, and the server's.
  std::pair<net::Socket, net::Socket> connect_pair() {
    net::Listener listener("0");
    auto [client, server] =
        run(all(net::connect(listener.address().to_string()), listener.accept()));
    return {std::move(client), std::move(server)};
  }

  Client raw_client(const std::string& target, int receive_buffer = 0) {
    return Client(net::Address::parse(target), [this] { turn(); }, receive_buffer);
  }

 private:
  std::deque<net::Listener> listeners_;
  Crowd servers_;
};

}  // namespace gyre::testing
