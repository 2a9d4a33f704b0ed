// A datagram socket, on IPv4, IPv6 or a Unix path. Datagrams may be lost or reordered; those that
// arrive faster than they are received are dropped by the kernel.
#pragma once

#include <memory>
#include <string>

#include <gyre/core/descriptor.hpp>
#include <gyre/core/step.hpp>
#include <gyre/net/address.hpp>

namespace gyre {
class AwaitedDescriptor;
}

namespace gyre::net {

struct Datagram {
  std::string bytes;
  Address from;
};

/// It belongs to the loop on which it is first awaited.
class Udp {
 public:
  /// A client takes port 0. Throws one line, with advice.
  explicit Udp(std::string_view address);
  explicit Udp(Descriptor socket);
  Udp(Udp&& other) noexcept;
  Udp& operator=(Udp&& other) noexcept;
  ~Udp();

  const Address& address() const { return address_; }

  /// A cancelled wait loses nothing. A datagram of more than 64 KiB, on a Unix socket, is dropped.
  Step<Datagram> receive();

  /// Waits while the kernel's buffer is full. Throws `too_large` if it cannot be one datagram.
  Step<> send(Address to, std::string bytes);

  /// Never waits. False if the datagram was dropped instead.
  bool post(const Address& to, std::string_view bytes);

  /// Calls `handler(udp, datagram)` for each one, until it throws or the Step is cancelled.
  template <class Handler>
  Step<> handle(Handler handler) {
    while (true) {
      handler(*this, co_await receive());
    }
  }

 private:
  AwaitedDescriptor& awaited();

  Address address_;
  int number_;
  Descriptor unattached_;
  std::unique_ptr<AwaitedDescriptor> awaited_;
};

}  // namespace gyre::net
