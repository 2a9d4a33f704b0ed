// Opens connections that are logged in, to each of a URL's servers in turn.
#pragma once

#include <gyre/net/socket.hpp>

#include "nats/codec.hpp"
#include "nats/options.hpp"

namespace gyre::nats {

struct Dialed {
  net::Socket socket;
  std::size_t max_payload;
};

class Dialer {
 public:
  /// Throws if the options are at fault. They outlive it.
  explicit Dialer(const Options& options);

  /// Throws `internal` if another try would fail in the same way.
  Step<Dialed> dial();

 private:
  Step<Dialed> open(const std::string& endpoint) const;

  const Options& options_;
  std::vector<std::string> endpoints_;
  std::size_t next_ = 0;
  std::optional<net::TlsClient> tls_;
  Secret greeting_;
};

/// Waits until the socket's input starts with a whole one, which stays there. Throws at its end.
Step<net::Decoded<Utterance>> peek_utterance(net::Socket& socket, Decoder& decoder);

}  // namespace gyre::nats
