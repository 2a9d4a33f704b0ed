// The table [queue.NAME] of gyre.toml. docs/queues.md describes each setting.
#pragma once

#include <gyre/core/error.hpp>
#include <gyre/core/time.hpp>
#include <gyre/net/tls.hpp>
#include <gyre/reflect/secret.hpp>

namespace gyre::nats {

struct Options {
  Secret url{"nats://127.0.0.1"};
  std::optional<Secret> password = {};
  std::optional<Secret> token = {};
  net::TlsClientOptions tls = {};
  std::optional<std::string> server_name = {};
  Duration timeout = std::chrono::seconds(5);

  std::optional<std::string> stream = {};
  std::optional<std::string> subject = {};

  // For a stream that does not exist yet.
  unsigned replicas = 1;
  std::optional<Duration> keep = {};
  std::optional<ByteSize> max_size = {};
  Duration remember = std::chrono::minutes(2);
};

/// For options that are at fault.
[[noreturn]] inline void refuse(std::string problem) {
  throw Error(Code::invalid_argument, std::move(problem));
}

}  // namespace gyre::nats
