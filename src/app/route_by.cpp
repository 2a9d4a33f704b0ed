#include "app/route_by.hpp"

#include <gyre/core/error.hpp>

namespace gyre {

RouteBy RouteBy::load(const std::string& text) {
  constexpr std::pair<std::string_view, Source> prefixes[] = {
      {"address", Source::address}, {"key", Source::key},        {"path:", Source::path},
      {"header:", Source::header},  {"cookie:", Source::cookie}, {"field:", Source::field}};
  for (const auto& [prefix, source] : prefixes) {
    if (text.starts_with(prefix) && prefix.ends_with(':') == (text.size() > prefix.size())) {
      return {source, text.substr(prefix.size()), text};
    }
  }
  throw Error(
      Code::invalid_argument,
      R"(expected "address", "path:NAME", "header:NAME", "cookie:NAME", "field:NAME" or "key")");
}

}  // namespace gyre
