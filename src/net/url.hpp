// The URL of a server, taken apart (RFC 3986, section 3).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gyre::net {

struct Url {
  /// Nothing if it has no "scheme://".
  static std::optional<Url> parse(std::string_view text);

  /// Each of the hosts, which commas separate, as "host:port".
  std::vector<std::string> endpoints(unsigned default_port) const;
  std::map<std::string, std::string> parameters() const;

  /// In lower case.
  std::string scheme;
  /// These two are decoded, and the rest are as they were written.
  std::string user;
  std::optional<std::string> password;
  std::string hosts;
  /// With its first slash.
  std::string path;
  std::string query;
};

}  // namespace gyre::net
