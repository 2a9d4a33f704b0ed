// A Redis server's settings, and its connections for a program with its own `main`.
#pragma once

#include <gyre/net/tls.hpp>
#include <gyre/redis/redis.hpp>

namespace gyre {
class Loop;
}

namespace gyre::redis {

struct Options {
  /// "redis://user:password@host:6379/0", "redis+sentinel://host,host/master/0" or
  /// "redis+cluster://host,host". With "rediss" in place of "redis", it uses TLS.
  Secret url{"redis://127.0.0.1"};
  /// In place of one in the URL.
  std::optional<Secret> password = {};
  /// For the Sentinels themselves.
  std::optional<Secret> sentinel_password = {};
  /// How long a command waits for a connection, and for a sign of life on it.
  Duration timeout = std::chrono::seconds(5);
  /// 3 asks for RESP3, and takes RESP2 from a server that lacks it.
  int protocol = 3;
  /// The connections for blocking commands and `watch`, to each server, for the whole node.
  unsigned pool_size = 256;
  net::TlsClientOptions tls = {};
  /// The name that certificates have to bear, if it is not each server's host.
  std::optional<std::string> server_name = {};
};

/// It connects when it is first used, and has to outlive its Steps, Subscriptions and copies.
class Client : public Redis {
 public:
  /// Throws if the options are at fault.
  Client(Loop& loop, const Options& options);

 private:
  explicit Client(Engine* engine);

  Erased engine_;
};

}  // namespace gyre::redis
