#include <sys/socket.h>

#include <array>
#include <cerrno>

#include <gyre/net/udp.hpp>

#include "core/awaited_descriptor.hpp"
#include "net/sockets.hpp"

namespace gyre::net {
namespace {

// Apart from the coroutine, whose frame would otherwise hold the buffer.
[[gnu::noinline]] std::optional<Datagram> try_receive(int socket) {
  std::array<char, std::size_t{64} * 1024> bytes;
  while (true) {
    sockaddr_storage from{};
    socklen_t from_size = sizeof from;
    auto* native = reinterpret_cast<sockaddr*>(&from);
    const ssize_t size =
        recvfrom(socket, bytes.data(), bytes.size(), MSG_TRUNC, native, &from_size);
    if (size < 0 && errno == EAGAIN) {
      return std::nullopt;
    }
    check_system_call(static_cast<int>(size), "cannot receive a datagram");
    if (from_size == 0) {
      from.ss_family = AF_UNIX;  // a sender with no name
    }
    if (static_cast<std::size_t>(size) <= bytes.size()) {
      return Datagram{{bytes.data(), bytes.data() + size},
                      {native, std::max<socklen_t>(from_size, sizeof from.ss_family)}};
    }
  }
}

}  // namespace

Udp::Udp(std::string_view address)
    : Udp(open_listener(Address::parse(address), Delivery::datagrams)) {}

Udp::Udp(Descriptor socket)
    : address_(Address::local_of(socket.number())),
      number_(socket.number()),
      unattached_(std::move(socket)) {}

Udp::Udp(Udp&& other) noexcept = default;
Udp& Udp::operator=(Udp&& other) noexcept = default;
Udp::~Udp() = default;

AwaitedDescriptor& Udp::awaited() {
  if (!awaited_) {
    awaited_ =
        std::make_unique<AwaitedDescriptor>(Context::current().loop(), std::move(unattached_));
  }
  return *awaited_;
}

Step<Datagram> Udp::receive() {
  while (true) {
    if (std::optional<Datagram> datagram = try_receive(number_)) {
      co_return std::move(*datagram);
    }
    co_await awaited().until(Readiness::readable);
  }
}

bool Udp::post(const Address& to, std::string_view bytes) {
  return sendto(number_, bytes.begin(), bytes.size(), MSG_NOSIGNAL, to.native(),
                to.native_size()) >= 0;
}

Step<> Udp::send(Address to, std::string bytes) {
  while (!post(to, bytes)) {
    const int error_number = errno;
    if (error_number != EAGAIN) {
      throw Error(
          error_number == EMSGSIZE ? Code::too_large : Code::unavailable,
          system_failure("cannot send a datagram to " + to.to_string(), error_number).message());
    }
    // An unconnected Unix socket counts as writable while its receiver is full.
    if (to.is_unix()) {
      co_await sleep(Duration(1));
    } else {
      co_await awaited().until(Readiness::writable);
    }
  }
}

}  // namespace gyre::net
