// Where a client's request goes, and how a redirect leads on from there (RFC 3986 5.2).
#pragma once

#include <optional>
#include <string>

#include "http/syntax.hpp"
#include "net/url.hpp"

namespace gyre::http {

struct Location {
  /// Nothing unless the scheme is http, https, ws or wss, and there is one plain host.
  static std::optional<Location> from(const net::Url& url);

  /// Nothing if the reference leads outside HTTP, or holds a user or a password.
  std::optional<Location> resolve(std::string_view reference) const;

  bool is_tls() const { return origin.starts_with("https:"); }
  /// As the Host header has it.
  std::string_view host() const { return std::string_view(origin).substr(origin.find('/') + 2); }
  /// "host:port".
  std::string endpoint() const;
  /// With no port or brackets.
  std::string host_name() const;

  /// Such as "https://example.com:8443": in lower case, and without a port that is the default.
  std::string origin;
  /// The path, which starts with "/", and any query.
  std::string target;
};

/// Appends `text` with percent escapes for all bytes but `kept`.
void append_escaped(std::string& out, std::string_view text, const ByteSet& kept);

/// For messages, since a query may hold a secret.
inline std::string_view without_query(std::string_view url) {
  return url.substr(0, url.find('?'));
}

}  // namespace gyre::http
