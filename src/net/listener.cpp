#include <algorithm>
#include <deque>

#include <gyre/core/acceptor.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/core/scope.hpp>
#include <gyre/core/wait_queue.hpp>
#include <gyre/net/connection.hpp>
#include <gyre/net/listener.hpp>
#include <gyre/observe/log.hpp>

#include "net/attend.hpp"
#include "net/endpoint.hpp"
#include "net/proxy_header.hpp"
#include "net/sockets.hpp"

namespace gyre::net {

void ListenOptions::prepare(Connection& connection) const {
  if (!proxy_from.empty()) {
    try {
      const Address peer = connection.peer_address();
      if (std::ranges::any_of(proxy_from,
                              [&](const Network& each) { return each.contains(peer); })) {
        connection.push_filter(std::make_unique<ProxyHeader>());
      }
    } catch (const Error&) {
      connection.abort(ECONNRESET);
    }
  }
  if (tls) {
    connection.push_filter(tls->filter());
  }
}

struct Listener::State {
  static constexpr std::size_t most_waiting = 256;

  ListenOptions options;
  Descriptor unattached;
  Address address = Address::local_of(unattached.number());
  std::deque<Descriptor> accepted;
  WaitQueue waiters;
  std::optional<Acceptor> acceptor;

  void take(Descriptor socket) {
    accepted.push_back(std::move(socket));
    waiters.wake_all();
    if (accepted.size() >= most_waiting) {
      acceptor->pause();
    }
  }

  Step<Descriptor> next() {
    if (!acceptor) {
      acceptor.emplace(Context::current().loop(), std::move(unattached),
                       Acceptor::Handlers{std::bind_front(&State::take, this), log_accept_failure});
    }
    while (accepted.empty()) {
      acceptor->resume();
      WaitQueue::Place place(waiters);
      co_await place;
    }
    Descriptor socket = std::move(accepted.front());
    accepted.pop_front();
    co_return socket;
  }
};

Listener::Listener(std::string_view address, ListenOptions options)
    : state_(new State{std::move(options), open_listener(Address::parse(address))}) {}

Listener::Listener(Listener&& other) noexcept = default;
Listener::~Listener() = default;

const Address& Listener::address() const {
  return state_->address;
}

const ListenOptions& Listener::options() const {
  return state_->options;
}

Step<Descriptor> Listener::accept_descriptor() {
  return state_->next();
}

Step<Socket> Listener::accept() {
  co_return open_accepted(co_await accept_descriptor(), options());
}

Socket open_accepted(Descriptor descriptor, const ListenOptions& options) {
  Connection& connection =
      Context::current().loop().service<Connections>().add(std::move(descriptor));
  options.prepare(connection);
  return {connection, options.idle_timeout};
}

void log_connection_failure(const Error& error) {
  const bool is_ours = error.code() == Code::internal || error.code() == Code::unimplemented;
  (is_ours ? log::error : log::debug)(
      "connection failed", {{"code", name_of(error.code())}, {"error", error.message()}});
}

Step<> attend(Socket socket, const ConnectionHandler& handler) {
  const std::shared_ptr<Endpoint> endpoint = socket.endpoint_;
  try {
    co_await socket.handshake();
    co_await handler(std::move(socket));
  } catch (...) {
    endpoint->abandon();
    log_connection_failure(to_error(std::current_exception()));
  }
}

Step<> serve(Listener& listener, ConnectionHandler handler) {
  Scope connections;
  std::exception_ptr reason;
  try {
    while (true) {
      connections.adopt(attend(co_await listener.accept(), handler));
    }
  } catch (...) {
    reason = std::current_exception();
  }
  connections.cancel();
  co_await connections.join();
  std::rethrow_exception(reason);
}

}  // namespace gyre::net
