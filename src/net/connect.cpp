#include <fmt/core.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include <gyre/core/combine.hpp>
#include <gyre/core/loop.hpp>
#include <gyre/net/connect.hpp>
#include <gyre/net/connection.hpp>
#include <gyre/net/dns.hpp>

#include "core/awaited_descriptor.hpp"
#include "net/sockets.hpp"

namespace gyre::net {
namespace {

[[noreturn]] void fail_with(int error_number) {
  throw Error(Code::unavailable, std::generic_category().message(error_number));
}

Step<Descriptor> attempt(const Address& address) {
  Descriptor socket = start_connecting(address);
  // A Unix socket whose backlog is full cannot be waited for, only tried again.
  while (!socket && errno == EAGAIN && address.is_unix()) {
    co_await sleep(Duration(5));
    socket = start_connecting(address);
  }
  if (!socket) {
    fail_with(errno);
  }
  AwaitedDescriptor connecting(Context::current().loop(), std::move(socket));
  co_await connecting.until(Readiness::writable);
  int error_number = 0;
  socklen_t size = sizeof error_number;
  getsockopt(connecting.number(), SOL_SOCKET, SO_ERROR, &error_number, &size);
  if (error_number != 0) {
    fail_with(error_number);
  }
  co_return connecting.release();
}

// An address that does not answer gets an equal share of the time that is left.
Step<Descriptor> attempt_each(const std::vector<Address>& addresses) {
  const Context& context = Context::current();
  std::string reasons;
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    const auto left = std::chrono::ceil<Duration>(context.deadline() - context.loop().now());
    const Duration share = left / static_cast<Duration::rep>(addresses.size() - index);
    std::string reason;
    try {
      co_return co_await timeout(share, attempt(addresses[index]));
    } catch (const Error& error) {
      if (context.is_cancelled()) {
        throw;
      }
      reason = error.code() == Code::deadline_exceeded ? "no answer" : error.message();
    }
    reasons += addresses.size() == 1 ? reason
                                     : fmt::format("{}{}: {}", reasons.empty() ? "" : "; ",
                                                   addresses[index].to_string(), reason);
  }
  throw Error(Code::unavailable, reasons);
}

Step<Socket> establish(const std::string& target, const ConnectOptions& options) {
  std::string host;
  std::vector<Address> addresses;
  if (target.starts_with("unix:")) {
    addresses.push_back(Address::parse(target));
  } else if (const auto parts = HostAndPort::parse(target)) {
    host = parts->host.empty() ? "127.0.0.1" : parts->host;
    addresses = co_await resolve(host, parts->port);
  } else {
    throw Error(Code::internal, R"(expected "host:port", "[::1]:port" or "unix:/path")");
  }
  Descriptor descriptor = co_await attempt_each(addresses);
  Socket socket(Context::current().loop().service<Connections>().add(std::move(descriptor)),
                forever);
  if (options.tls) {
    socket.push(options.tls->filter(options.server_name.value_or(host)));
    co_await socket.handshake();
  }
  co_return socket;
}

}  // namespace

Step<Socket> connect(std::string target, ConnectOptions options) {
  try {
    co_return co_await timeout(options.timeout, establish(target, options));
  } catch (const Error& error) {
    if (Context::current().is_cancelled()) {
      throw;
    }
    const bool is_late = error.code() == Code::deadline_exceeded;
    throw Error(Code::unavailable, fmt::format("cannot connect to {}: {}", target,
                                               is_late ? "no answer" : error.message()));
  }
}

}  // namespace gyre::net
