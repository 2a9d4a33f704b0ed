// A cookie to set. By default scripts cannot read it, it travels only over HTTPS and to localhost,
// and other sites' forms and scripts do not send it.
#pragma once

#include <optional>
#include <string>

#include <gyre/core/time.hpp>
#include <gyre/http/response.hpp>

namespace gyre::http {

enum class SameSite { strict, lax, none };

struct Cookie {
  std::string name;
  /// Any bytes. Those that a cookie cannot hold are escaped, and `Request::cookie` restores them.
  std::string value = {};
  /// Without one it lasts until the browser closes. Zero deletes it.
  std::optional<Duration> max_age = {};
  std::string path = "/";
  /// Without one it goes to this host alone.
  std::string domain = {};
  bool secure = true;
  bool http_only = true;
  SameSite same_site = SameSite::lax;

  /// Its Set-Cookie header. Throws if it is malformed, or a browser would drop it.
  Header header() const;
};

}  // namespace gyre::http
