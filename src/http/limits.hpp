// The table [http] of gyre.toml.
#pragma once

#include <vector>

#include <gyre/core/time.hpp>
#include <gyre/net/address.hpp>
#include <gyre/reflect/units.hpp>

namespace gyre::http {

struct Limits {
  ByteSize max_request_line{std::uint64_t{8} * 1024};
  ByteSize max_headers{std::uint64_t{32} * 1024};
  ByteSize max_body{std::uint64_t{1024} * 1024};

  /// Between requests, and for a client that takes none of its reply.
  Duration idle_timeout = std::chrono::seconds(75);
  /// From the first byte of a request to the end of its headers.
  Duration header_timeout = std::chrono::seconds(15);
  /// For each further `body_step` bytes of a body.
  Duration body_timeout = std::chrono::seconds(30);
  /// The deadline of a Cmd that waits.
  Duration request_timeout = std::chrono::seconds(30);

  /// The peers whose X-Forwarded-For and X-Request-Id are believed.
  std::vector<net::Network> trusted_proxies = {};
  /// Whether each request is logged.
  bool access_log = false;

  /// At once, on one HTTP/2 connection.
  unsigned max_streams = 256;
  /// By one HTTP/2 client. Five seconds' worth may come at once.
  unsigned max_resets_per_second = 2000;
  /// An HTTP/2 client that has streams open and is silent for this long has to answer a ping.
  Duration ping_after = std::chrono::seconds(60);
  Duration ping_timeout = std::chrono::seconds(20);

  static constexpr std::size_t body_step = 4096;
  static constexpr unsigned max_header_count = 256;
};

}  // namespace gyre::http
