// A server that a client calls, with the connections that are open to it.
#pragma once

#include <gyre/net/connect.hpp>
#include <gyre/net/pool.hpp>

namespace gyre::http {

struct Origin {
  Origin(std::string its_endpoint, net::ConnectOptions connecting, const net::PoolOptions& pooling)
      : endpoint(std::move(its_endpoint)),
        options(std::move(connecting)),
        pool(pooling,
             [](void* socket) { return static_cast<net::Socket*>(socket)->is_reusable(); }) {}

  std::string endpoint;
  net::ConnectOptions options;
  /// Of Sockets. It is not a typed Pool, because a Download keeps its lease beyond any one Step.
  net::AnyPool pool;
};

}  // namespace gyre::http
