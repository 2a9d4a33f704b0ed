// The table [trace] of gyre.toml.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <gyre/reflect/secret.hpp>

namespace gyre::http {
class Client;
}

namespace gyre::node {

struct TraceSettings {
  /// For `url`. Throws if that or a header is at fault.
  http::Client collector() const;

  std::optional<Secret> url;
  std::map<std::string, Secret> headers;
  /// By default, the first module's name.
  std::optional<std::string> service;
  double sample = 1;
  /// For each worker.
  double max_per_second = 100;
};

}  // namespace gyre::node
