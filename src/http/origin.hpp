// A server that a client calls, with the connections that are open to it.
#pragma once

#include <gyre/http/client_options.hpp>
#include <gyre/net/connect.hpp>
#include <gyre/net/pool.hpp>

#include "http/http2_pool.hpp"

namespace gyre::http {

struct Origin {
  Origin(std::string its_endpoint, net::ConnectOptions connecting, const ClientOptions& client)
      : endpoint(std::move(its_endpoint)),
        options(std::move(connecting)),
        pool(
            {.max_size = client.pool_size, .max_idle = client.max_idle, .name = "http " + endpoint},
            [](void* socket) { return static_cast<net::Socket*>(socket)->is_reusable(); }) {
    const bool negotiates = client.protocol == ClientProtocol::auto_;
    if (negotiates ? options.tls.has_value() : client.protocol == ClientProtocol::http2) {
      // Calls share a connection, so one that has died must be found sooner than by each call.
      http2.emplace(endpoint, Http2Pool::Options{.connecting = options,
                                                 .accepts_http1 = negotiates,
                                                 .ping_after = client.timeout / 2,
                                                 .ping_timeout = client.timeout / 2});
    }
  }

  std::string endpoint;
  net::ConnectOptions options;
  /// Of Sockets. It is not a typed Pool, because a Download keeps its lease beyond any one Step.
  net::AnyPool pool;
  /// Unless only HTTP/1.1 is to be spoken.
  std::optional<Http2Pool> http2;
};

}  // namespace gyre::http
