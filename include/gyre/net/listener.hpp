// Servers for a program with its own `main`. In a module, gyre.toml opens the listeners instead.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <gyre/core/descriptor.hpp>
#include <gyre/net/socket.hpp>
#include <gyre/net/tls.hpp>

namespace gyre::net {

struct ListenOptions {
  std::optional<TlsServer> tls = {};
  /// A connection from one of these has to start with a PROXY header, and no other may.
  std::vector<Network> proxy_from = {};
  /// A connection with no traffic either way for this long fails.
  Duration idle_timeout = std::chrono::minutes(10);

  /// Adds the filters that a new connection needs.
  void prepare(Connection& connection) const;
};

/// It belongs to the loop on which it is first awaited.
class Listener {
 public:
  /// Listens at once. Throws one line, with advice.
  explicit Listener(std::string_view address, ListenOptions options = {});
  Listener(Listener&& other) noexcept;
  ~Listener();

  const Address& address() const;
  const ListenOptions& options() const;

  /// Returns before any handshake. A cancelled wait loses no connection.
  Step<Socket> accept();
  Step<Descriptor> accept_descriptor();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

using ConnectionHandler = std::function<Step<>(Socket)>;

/// Runs the handler for each connection, after its handshake, until it is cancelled, which cancels
/// them all. A handler's failure is logged, and ends its own connection alone.
Step<> serve(Listener& listener, ConnectionHandler handler);

/// The same, with the connections shared among `count` threads, each with a loop and a copy of the
/// handler. The caller's loop only accepts. When the Step ends, so have the threads.
Step<> serve_on_threads(Listener& listener, unsigned count, ConnectionHandler handler);

}  // namespace gyre::net
