// A TCP or Unix connection, to be awaited. It belongs to the loop on which it was made.
//
// A cancelled read loses nothing: the bytes wait for the next one. A write copies its bytes at
// once, and they are sent even if its wait is cancelled. A failure of the connection is an Error
// with the code `unavailable`, which comes after the input that arrived before it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <gyre/core/filter.hpp>
#include <gyre/core/step.hpp>
#include <gyre/net/address.hpp>
#include <gyre/net/pipeline.hpp>
#include <gyre/net/tls_info.hpp>

namespace gyre::net {

class Connection;
class Endpoint;

class Socket {
 public:
  /// Takes over as the connection's protocol. It fails after `idle_timeout` without traffic.
  Socket(Connection& connection, Duration idle_timeout);
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  /// Sends what was written, and closes, for as long as the loop goes on turning.
  ~Socket();

  /// What has arrived, up to `most` bytes. Empty once the peer has ended its output.
  Step<std::string> read(std::size_t most = std::size_t{64} * 1024);
  /// Throws if the input ends first.
  Step<std::string> read_exactly(std::size_t count);
  /// Throws beyond `most` bytes, or if TLS ends without close_notify, since more may have been
  /// sent.
  Step<std::string> read_to_end(std::size_t most = std::size_t{16} << 20);

  /// Waits while more than 256 KiB is unsent.
  Step<> write(std::string_view bytes);

  /// Tells the peer that nothing more will be written. Reading goes on.
  void end_output();
  /// Waits until all that was written is with the kernel, and closes.
  Step<> close();
  /// Closes so that the peer sees a failure, and drops what is unsent.
  void reset();

  /// Adds a filter, such as TLS, for what is written from now on and all that has yet to be read.
  void push(std::unique_ptr<Filter> filter);
  /// Waits for the filters' handshakes, for 15 seconds at most.
  Step<> handshake();

  /// False once it has been closed, or has failed.
  bool is_open() const;
  /// Open both ways, with nothing unread: fit to be used for another request.
  bool is_reusable() const;

  /// Both throw once the connection has gone.
  Address peer_address() const;
  Address local_address() const;
  std::optional<TlsInfo> tls() const;

  /// For the framework.
  Endpoint& endpoint() const;

 private:
  friend Step<> attend(Socket socket, const std::function<Step<>(Socket)>& handler);

  std::shared_ptr<Endpoint> endpoint_;
};

}  // namespace gyre::net
