// A listener's `route_by`: where to find the key whose owner should have a new connection.
#pragma once

#include <string>

namespace gyre {

struct RouteBy {
  enum class Source { address, path, header, cookie, field, key };

  /// "address", "key", or a source and a name, as in "header:X-User".
  static RouteBy load(const std::string& text);
  std::string save() const { return text; }

  bool is_for_http() const { return source >= Source::path && source <= Source::cookie; }

  Source source = Source::address;
  std::string name;
  std::string text;
};

}  // namespace gyre
