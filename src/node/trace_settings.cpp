#include "node/trace_settings.hpp"

#include <gyre/http/client.hpp>
#include <gyre/http/client_options.hpp>

namespace gyre::node {

// As OpenTelemetry's own exporters, it adds the usual path to a URL that has none.
http::Client TraceSettings::collector() const {
  std::string whole = url->reveal();
  const std::size_t path = whole.find_first_of("/?", whole.find("//") + 2);
  if (path == std::string::npos || whole.substr(path) == "/") {
    whole = whole.substr(0, path) + "/v1/traces";
  }
  return http::Client({.url = Secret(whole), .headers = headers, .pool_size = 1});
}

}  // namespace gyre::node
